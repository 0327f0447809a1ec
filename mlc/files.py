"""Where mlc keeps things, and output that is written whole or not at all."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from mlc.errors import MlcError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """The user's cache: `$MLC_CACHE`, else the platform's usual place."""
    if folder := os.environ.get("MLC_CACHE"):
        return Path(folder)
    import platformdirs

    return platformdirs.user_cache_path("mlc")


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    target = Path(path)
    if target.is_dir():
        raise MlcError(f"Cannot write {path}: it is a folder. Give a file name.")
    for source in inputs:
        if source and target.exists() and Path(source).exists() and target.samefile(source):
            raise MlcError(f"{path} is an input of this command and would be overwritten. Use another name.")
    if _is_stream(target):
        return
    if target.exists() and not os.access(target, os.W_OK):
        raise MlcError(f"Cannot write {path}: it is read-only.")
    with _reporting(path):
        probe = _draft_of(target.resolve())
        probe.touch()
        probe.unlink()


def make_folder(path: PathLike) -> Path:
    """Create an output folder and make sure that it takes files."""
    with _reporting(path):
        Path(path).mkdir(parents=True, exist_ok=True)
    check_output(Path(path) / "probe")
    return Path(path)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write to, with the same suffixes. It takes `path`'s place only once complete."""
    with _reporting(path):
        if _is_stream(Path(path)):
            yield Path(path)
            return
        target = Path(path).resolve()
        draft = _draft_of(target)
        try:
            yield draft
            with open(draft, "rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


@contextmanager
def text_output(path: PathLike) -> Iterator[TextIO]:
    """A UTF-8 file, written as by `replacing`. `.gz` or `.bz2` compresses, and `-` is standard output."""
    if str(path) == "-":
        yield sys.stdout
        return
    import bz2
    import gzip

    with replacing(path) as draft, open(draft, "wb") as raw:
        suffix = Path(path).suffix.lower()
        binary: Any = raw
        if suffix == ".gz":
            binary = gzip.GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0)
        elif suffix == ".bz2":
            binary = bz2.BZ2File(raw, "wb")
        with io.TextIOWrapper(binary, encoding="utf-8", newline="") as text:
            yield text


def _is_stream(path: Path) -> bool:
    # /dev/stdout and named pipes are written in place: renaming over them would destroy them.
    named_descriptor = str(path) in ("/dev/stdout", "/dev/stderr") or str(path).startswith("/dev/fd/")
    return named_descriptor or (path.exists() and not path.is_file())


def _draft_of(target: Path) -> Path:
    return target.with_name(f".draft-{os.urandom(4).hex()}-{target.name[-100:]}")


@contextmanager
def _reporting(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except FileNotFoundError as error:
        raise MlcError(f"Cannot write {path}: its folder does not exist or takes no files.") from error
    except OSError as error:
        raise MlcError(f"Cannot write {path}: {error.strerror or error}.") from error
