"""What `-h` prints."""

import inspect
import textwrap
from collections.abc import Sequence
from itertools import pairwise

from mlc.meka.classes.base import MekaClass
from mlc.meka.command_line import flags_of
from mlc.meka.names import class_for
from mlc.meka.options import JavaClass, split_words

HELP = ("-h", "-help", "--help")
WIDTH = 100
_INDENT = 24


def usage_text(name: str, words: Sequence[str]) -> str:
    """The options of the class, and of each class that is nested in it."""
    found, sections = class_for(name), []
    if issubclass(found, MekaClass):
        rows = [(f"{flag} {each.value}", each.meaning) for flag, each in flags_of(found).items()]
        sections += [f"Usage: mlc {found.java_name} -t FILE [OPTIONS] [-W CLASS [-- ITS OPTIONS]]"]
        sections += [_section("Evaluation options:", rows)]
    rest = list(words)
    while True:
        sections.append(_class_section(found))
        if found.default_base is None:
            return "\n\n".join(sections) + "\n"
        end = rest.index("--") if "--" in rest else len(rest)
        named = [word for flag, word in pairwise(rest[:end]) if flag == "-W"]
        inner, *quoted = split_words(next((word for word in named if word not in HELP), found.default_base))
        found, rest = class_for(inner, ".multitarget." in found.java_name), [*quoted, *rest[end + 1 :]]


def _class_section(found: type[JavaClass]) -> str:
    rows = [_option(found, flag) for flag in found.flags]
    if found.default_base is not None:
        rows.append(
            ("-W CLASS", f"the classifier inside, whose options follow -- (default {found.default_base})")
        )
    rows += [(flag, "changes nothing") for flag in found.idle]
    rows += [(flag, f"not supported. {cure}") for flag, cure in found.refused.items()]
    written = inspect.cleandoc(found.__doc__ or "").partition("\nParameters\n")[0]
    summary = textwrap.fill(" ".join(written.split()), WIDTH)
    own = _section(f"Options of {found.java_name}:\n{summary}", rows or [("", "none")])
    return "\n\n".join([own, *map(_class_section, found.option_classes())])


def _option(found: type[JavaClass], flag: str) -> tuple[str, str]:
    declared = found.declared(flag)
    meaning = found.meanings.get(flag, declared.metadata["doc"])
    if isinstance(declared.default, bool):
        return flag, meaning
    value = "TEXT" if isinstance(declared.default, str | tuple) else "NUMBER"
    return f"{flag} {value}", f"{meaning} (default {found().option_text(flag)})"


def _section(title: str, rows: Sequence[tuple[str, str]]) -> str:
    lines = [title]
    for flag, meaning in rows:
        start = f"  {flag} ".ljust(_INDENT)
        lines += textwrap.wrap(
            meaning, WIDTH, initial_indent=start, subsequent_indent=" " * _INDENT, break_on_hyphens=False
        )
    return "\n".join(lines)
