"""A delimited file's lines as records. A record that is valid standard CSV is read as such."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from mlc.data.source import Source
from mlc.errors import notify
from mlc.limits import ATTRIBUTES, LINE_LENGTH, MB

# No text holds a zero byte, so this delimiter leaves each record in one cell.
ONE_COLUMN = "\0"

STANDARD, NONE = "csv", "none"
QUOTINGS: dict[str, dict[str, Any]] = {
    STANDARD: {},
    "padded": {"skipinitialspace": True},
    "Spark": {"escapechar": "\\", "skipinitialspace": True},
    "Weka": {"quotechar": "'", "escapechar": "\\", "skipinitialspace": True},
    NONE: {"quoting": csv.QUOTE_NONE},
}
_SAMPLE = 500


class Record(NamedTuple):
    """`cells` is None if the quotes do not pair up, and empty for a blank line."""

    line: int
    cells: list[str] | None
    text: str
    next_line: int


class Records:
    """Reads no further than it must: past the lines that have arrived, only to close a quote."""

    def __init__(self, source: Source) -> None:
        csv.field_size_limit(min(LINE_LENGTH.value * MB, 2**31 - 1))
        self.source = source
        self.line = 1  # of the next record
        self.delimiter = ","
        self.quotings = [STANDARD]
        self._blocks = source.exact_blocks()
        self._lines: list[str] = []
        self._first_line = 1

    def has_more(self) -> bool:
        return any(self._lines_from(self.line))

    def sample(self, delimiter: str, quoting: str, count: int = _SAMPLE) -> Iterator[Record]:
        """The next records that are not blank, which are left unread."""
        line, end = self.line, self._end()
        while count and line < end:
            record = self._parsed(line, delimiter, quoting)
            line = record.next_line
            if record.cells != []:
                count -= 1
                yield record

    def choose_quotings(self, width: int, candidates: list[str]) -> None:
        """Put first the one that the next records contradict least; of equals, the earliest."""

        def misfits(quoting: str) -> int:
            return sum(
                len(record.cells or ()) != width if quoting == NONE else _contradicts(record, width)
                for record in self.sample(self.delimiter, quoting)
            )

        if len(candidates) > 1 and any(
            self._needs_quotes(r, width) for r in self.sample(self.delimiter, STANDARD)
        ):
            candidates = [quoting for quoting in candidates if quoting != NONE]
        self.quotings = sorted(candidates, key=misfits) if misfits(candidates[0]) else candidates

    def arrived(self, least: int, width: int) -> Iterator[Record]:
        """Each record in the first quoting that gives it `least` to `width` cells, else in the first."""
        end = self._end()
        del self._lines[: self.line - self._first_line]
        self._first_line = self.line
        while self.line < end:
            text = self._lines[self.line - self._first_line]
            plain = text.rstrip("\r\n").split(self.delimiter, width)
            if len(plain) == width > 1 and '"' not in text and self.quotings[0] != "Weka":
                record = Record(self.line, plain, text, self.line + 1)
            else:
                record = self._quoted(least, width)
            self.line = record.next_line
            yield record

    def _quoted(self, least: int, width: int) -> Record:
        for quoting in self.quotings:
            record = self._parsed(self.line, self.delimiter, quoting)
            cells = record.cells or ()
            if quoting == STANDARD and not _contradicts(record, width) and record.next_line == self.line + 1:
                return record
            if (
                len(cells) >= least
                and not "".join(cells[width:]).strip()
                and not self._swallows_rows(record, width)
            ):
                return record
        return self._parsed(self.line, self.delimiter, self.quotings[0])

    def _needs_quotes(self, record: Record, width: int) -> bool:
        """Whether a record is standard CSV, and could hardly be anything else."""
        lines = io.StringIO(record.text, newline="")
        is_ragged = any(line.count(self.delimiter) != width - 1 for line in lines)
        return not _contradicts(record, width) and (is_ragged or '"' in "".join(record.cells or ()))

    def _swallows_rows(self, record: Record, width: int) -> bool:
        """Whether two stray quotes in a TSV enclose lines that are each like the rows around them."""
        lines = self._lines[record.line - self._first_line : record.next_line - self._first_line]
        rows = [line.split(self.delimiter) for line in lines if line.strip()]
        if NONE not in self.quotings or width == 1 or len(rows) < 2 or any(len(row) != width for row in rows):
            return False
        near = islice(self._lines, max(record.line - self._first_line - _SAMPLE, 0), None)
        others = [line.split(self.delimiter) for line in islice(near, 2 * _SAMPLE) if line not in lines]
        for at, cell in enumerate((record.cells or ())[:width]):
            kinds = {_kind(row[at]) for row in others if len(row) == width} - (
                {""} if len(rows) == 2 else set()
            )
            if "\n" not in cell and all(_kind(row[at]) in kinds for row in rows):
                return True
        notify(
            f"{self.source.name}: a quoted cell from line {record.line} on holds several lines. If they are "
            "rows of their own, give --quoting none."
        )
        return False

    def _parsed(self, line: int, delimiter: str, quoting: str) -> Record:
        reader = csv.reader(self._lines_from(line), delimiter=delimiter, strict=True, **QUOTINGS[quoting])
        start = line - self._first_line
        try:
            cells = next(reader)
        except csv.Error:
            return Record(line, None, self._lines[start], line + 1)
        if len(cells) > 1:
            ATTRIBUTES.check(len(cells), f"{self.source.name} has too many columns")
        return Record(
            line, cells, "".join(self._lines[start : start + reader.line_num]), line + reader.line_num
        )

    def _end(self) -> int:
        """The number after that of the last line in hand. Waits for the next line."""
        self.has_more()
        return self._first_line + len(self._lines)

    def _lines_from(self, line: int) -> Iterator[str]:
        while True:
            while line - self._first_line >= len(self._lines):
                if (block := next(self._blocks, None)) is None:
                    return
                self._lines += io.StringIO(block.decode(), newline="")
            yield self._lines[line - self._first_line]
            line += 1


def _contradicts(record: Record, width: int) -> bool:
    """Standard CSV has a quote only inside quotes, and doubled. A well quoted line may just be ragged."""
    cells, is_one_line = record.cells, record.next_line == record.line + 1
    if cells is None or (len(cells) != width and not (is_one_line and '"' in record.text)):
        return True
    return any('"' + cell.replace('"', '""') + '"' not in record.text for cell in cells if '"' in cell)


def _kind(cell: str) -> str:
    """A cell's first word, with all numbers alike."""
    return re.split(r"\W", re.sub(r"-?[0-9]+", "0", cell.strip()), maxsplit=1)[0]
