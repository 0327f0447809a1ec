"""Starting atheris. Run a fuzzer from the project's folder; its arguments are libFuzzer's."""

import random
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import atheris

DEFAULTS = ["-max_total_time=120", "-timeout=10", "-rss_limit_mb=2048", "-max_len=2048", "-mutate_depth=2"]
_TOKEN = re.compile(rb"[\w.@-]+|.", re.DOTALL)


def folder_for(name: str) -> Path:
    """Keeps the inputs that reached new code, for the next run, and those that failed."""
    folder = Path("build", "fuzz", name)
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    return folder


def fuzz(
    folder: Path, check: Callable[[bytes], None], samples: Sequence[bytes], words: Sequence[str]
) -> None:
    """Mutate the samples, with these words, until `check` raises. Given files, try only those."""
    for number, sample in enumerate(samples):
        (folder / "corpus" / f"sample-{number}").write_bytes(sample)
    tokens = sorted({token for sample in samples for token in _TOKEN.findall(sample)})
    mutator = partial(mutate, [tokens, [word.encode() for word in words]])
    program, *arguments = sys.argv
    if all(argument.startswith("-") for argument in arguments):
        arguments.append(str(folder / "corpus"))
    atheris.Setup(
        [program, *DEFAULTS, f"-artifact_prefix={folder}/", *arguments], check, custom_mutator=mutator
    )
    atheris.Fuzz()


def mutate(vocabularies: Sequence[Sequence[bytes]], text: bytes, most: int, seed: int) -> bytes:
    """Mostly change whole tokens: few changes of single bytes get past the grammar."""
    chance = random.Random(seed)
    if chance.random() < 0.25:
        return atheris.Mutate(text, most)
    tokens = _TOKEN.findall(text)
    start = chance.randint(0, len(tokens))
    new = chance.choices(chance.choice([*vocabularies, tokens or [b""]]), k=chance.choice([0, 1, 1, 1, 2]))
    tokens[start : start + chance.choice([0, 1, 1, 2])] = new
    return b"".join(tokens)[:most]
