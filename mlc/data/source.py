"""A file or standard input as blocks of whole lines, decompressed and within the input limits."""

from __future__ import annotations

import hashlib
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from mlc.errors import MlcError
from mlc.limits import INPUT_SIZE, LINE_LENGTH, MB

STDIN = "-"
BLOCK_SIZE = MB
COMPRESSED_SUFFIXES = (".gz", ".bz2")
# Parsed rows take several times the memory of their text. So a compressed file that grows past this size
# is measured to its end before any more of it is parsed.
_MEASURE_PAST = 8 * MB


def uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def is_utf8(text: str) -> bool:
    """Whether `decoded` met only valid bytes in this text."""
    return text.isascii() or not any("\udc80" <= character <= "\udcff" for character in text)


def decoded(block: bytes) -> str:
    # Invalid bytes pass, so that they may stand in comments; readers refuse them in names and values.
    return block.decode("utf-8", "surrogateescape")


NOT_UTF8 = 'the text is not UTF-8. Save the file with that encoding (in a spreadsheet, as "CSV UTF-8").'


class Source:
    """`blocks` starts from the top each time if the file can seek. `sha256` is set at the last block."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path = path
        self.name = "standard input" if str(path) == STDIN else str(path)
        self.sha256 = ""
        self._file: Any = file
        self._origin = file.tell() if file.seekable() else None
        self._started: Iterator[bytes] | None = None
        self._head = b""

    def error(self, line: int, problem: str) -> MlcError:
        return MlcError(f"{self.name}, line {line}: {problem}")

    def head(self) -> bytes:
        """The first block, which the next call of `blocks` gives again."""
        if self._started is None:
            self._started = self._line_blocks()
            self._head = next(self._started, b"")
        return self._head

    def blocks(self) -> Iterator[bytes]:
        """Blocks that each end in a line feed."""
        head = self.head()
        rest, self._started = self._started, None
        if head and rest:
            yield head
            yield from rest

    def _line_blocks(self) -> Iterator[bytes]:
        pending: list[bytes] = []
        returns_only = False
        for number, piece in enumerate(self._pieces()):
            if number == 0:
                self._refuse_binary(piece)
                piece = piece.removeprefix(b"\xef\xbb\xbf")
                returns_only = b"\n" not in piece and b"\r" in piece[:-1]
            if returns_only:
                piece = piece.replace(b"\r", b"\n")
            cut = piece.rfind(b"\n") + 1
            length = sum(map(len, pending)) + (piece.find(b"\n") if cut else len(piece))
            LINE_LENGTH.check(length / MB, f"{self.name} has a line that is too long")
            if cut:
                yield b"".join([*pending, memoryview(piece)[:cut]])
                pending = []
            pending.append(piece[cut:])
        if any(pending):
            yield b"".join([*pending, b"\n"])

    def _pieces(self) -> Iterator[bytes]:
        content = self._content()
        measured = content is self._file or self._origin is None
        digest, size = hashlib.sha256(), 0
        while piece := self._read(content):
            size += len(piece)
            check_size(size, self.name)
            if size > _MEASURE_PAST and not measured:
                self._measure()
                measured = True
            digest.update(piece)
            yield piece
        self.sha256 = digest.hexdigest()

    def _measure(self) -> None:
        position = self._file.tell()
        content, size = self._content(), 0
        while piece := self._read(content):
            size += len(piece)
            check_size(size, self.name)
        self._file.seek(position)

    def _content(self) -> Any:
        if self._origin is None:
            magic = self._file.peek(4)[:4]
        else:
            self._file.seek(self._origin)
            magic = self._file.read(4)
            self._file.seek(self._origin)
        if magic.startswith(b"\x1f\x8b"):
            import gzip

            return gzip.GzipFile(fileobj=self._file, mode="rb")
        if magic.startswith(b"BZh") and magic[3:].isdigit():
            import bz2

            return bz2.BZ2File(self._file)
        return self._file

    def _read(self, content: Any) -> bytes:
        try:
            return content.read(BLOCK_SIZE)
        except (EOFError, OSError, zlib.error) as error:
            raise MlcError(f"{self.name} is damaged or cut short: {error}.") from error

    def _refuse_binary(self, piece: bytes) -> None:
        if piece.startswith(b"PK\x03\x04"):
            raise MlcError(f"{self.name} is a zip archive or a workbook. Unpack it, or save it as CSV.")
        if b"\0" in piece[:1024] and piece.strip(b"\0"):
            raise MlcError(
                f"{self.name} is not UTF-8 text: it is a binary file, or UTF-16. mlc reads ARFF, CSV and "
                "libsvm files saved as UTF-8."
            )


def check_size(size: int, name: str) -> None:
    INPUT_SIZE.check(size / MB, f"{name} is too large")


@contextmanager
def opened(path: Path, *, rereadable: bool) -> Iterator[Source]:
    """Open a located file. `rereadable` copies a pipe aside first, which also measures it."""
    with ExitStack() as stack:
        file: Any
        if str(path) != STDIN:
            try:
                file = stack.enter_context(open(path, "rb"))
            except OSError as error:
                raise MlcError(f"Cannot read {path}: {error.strerror}.") from error
            check_size(path.stat().st_size, str(path))
        elif sys.stdin is None or sys.stdin.isatty():
            raise MlcError("'-' stands for standard input, but nothing is piped into it.")
        else:
            file = sys.stdin.buffer
        if rereadable and not file.seekable():
            file = _copied(file, Source(path, file).name, stack)
        yield Source(path, file)


def _copied(pipe: io.BufferedReader, name: str, stack: ExitStack) -> IO[bytes]:
    import tempfile

    copy = stack.enter_context(tempfile.SpooledTemporaryFile(32 * MB))  # noqa: SIM115
    line_length = 0
    while piece := pipe.read(BLOCK_SIZE):
        copy.write(piece)
        check_size(copy.tell(), name)
        line_length = 0 if b"\n" in piece or b"\r" in piece else line_length + len(piece)
        LINE_LENGTH.check(line_length / MB, f"{name} has a line that is too long")
    copy.seek(0)
    return copy
