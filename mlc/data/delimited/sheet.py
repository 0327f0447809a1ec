"""A delimited file as named columns of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_low
from typing import Any

from mlc.data.source import Source
from mlc.data.spreadsheet import unescape_spreadsheet
from mlc.data.values import counted, number, quoted
from mlc.errors import MlcError, notify
from mlc.limits import ATTRIBUTES, LINE_LENGTH, MB

_SAMPLE_ROWS = 40
_SAMPLE_CHARACTERS = 10_000
_BATCH_BYTES = 2 * MB
_SEPARATOR = "\0"
# Delimiter, quote and escape. Of two that fit equally well, the first is taken.
_DIALECTS = [
    *((delimiter, '"', "") for delimiter in ",;\t|"),
    ("\t", "", ""),  # TSV that quotes nothing
    (",", '"', "\\"),  # Spark's
    (",", "'", ""),
    (",", "'", "\\"),  # Weka's
]
_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt|average|mean):?\s*", re.IGNORECASE)

NumberedRow = tuple[int, list[str]]


@dataclass(frozen=True)
class Batch:
    """Some rows. Each column's cells are joined into one string, a tenth of the size of a list of them."""

    lines: list[int]
    columns: list[str]


def cells_of(batches: list[Batch], position: int) -> list[str]:
    joined = _SEPARATOR.join(batch.columns[position] for batch in batches)
    cells = list(map(str.strip, joined.split(_SEPARATOR)))
    return list(map(unescape_spreadsheet, cells)) if "'" in joined else cells


class Sheet:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.dialect = _dialect(source)
        self._bytes_read = 0
        rows = self._rows()
        first = list(islice(rows, _SAMPLE_ROWS))
        if not first:
            raise MlcError(f"{source.name} has no data rows.")
        first = self._without_title(first)
        self.header_line, self.header = first[0]
        if _looks_like_data([row for _, row in first]):
            notify(f"{source.name} has no header row, so its columns are called column1, column2 and so on.")
            self.header = [f"column{at + 1}" for at in range(len(self.header))]
        else:
            del first[0]
            if _starts_with_dashes([row for _, row in first]):
                notify(f"{source.name}: line {first.pop(0)[0]} holds only dashes and is passed over.")
        self.kept = [at for at, name in enumerate(self.header) if name.strip()]
        self.names = [unescape_spreadsheet(self.header[at].strip()) for at in self.kept]
        name, times = Counter(self.names).most_common(1)[0]
        if times > 1:
            problem = f"{times} columns are called {quoted(name)}. The first row must give each its own name."
            raise source.error(self.header_line, problem)
        self._body = self._without_total(chain(first, rows))

    def batches(self) -> Iterator[Batch]:
        lines: list[int] = []
        rows: list[list[str]] = []
        start, width = self._bytes_read, len(self.header)
        for line, row in self._body:
            if len(row) != width:
                if row[0].startswith(("#", "```")):
                    continue
                row = self._fitted(line, row)
            if row == self.header:
                notify(f"{self.source.name}: rows that repeat the header are passed over.")
                continue
            lines.append(line)
            rows.append(row)
            if self._bytes_read - start >= _BATCH_BYTES:
                yield self._batch(lines, rows)
                lines, rows, start = [], [], self._bytes_read
        if rows:
            yield self._batch(lines, rows)

    def _batch(self, lines: list[int], rows: list[list[str]]) -> Batch:
        columns = [_SEPARATOR.join(cells) for cells in zip(*rows, strict=True)]
        for at in sorted(set(range(len(columns))) - set(self.kept)):
            if columns[at].strip(_SEPARATOR + " "):
                notify(f"{self.source.name}: column {at + 1} has no name and is left out. Name it to use it.")
        return Batch(lines, [columns[at] for at in self.kept])

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        """Empty cells past the last named column count for nothing."""
        width = len(self.header)
        if len(row) <= self.kept[-1] or "".join(row[width:]).strip():
            hint = f" Put a value that holds {self.dialect['delimiter']!r} in quotes." * (len(row) > width)
            raise self.source.error(
                line,
                f"the row has {counted(len(row), 'value')}, but the header on line {self.header_line} names "
                f"{counted(self.kept[-1] + 1, 'column')}.{hint}",
            )
        return (row + [""] * width)[:width]

    def _without_title(self, rows: list[NumberedRow]) -> list[NumberedRow]:
        """A title or comment fills few cells, and the header most of them."""
        filled = [sum(map(bool, map(str.strip, row))) for _, row in rows]
        usual = median_low([count for count in filled if count > 1] or [1])
        for index, (line, row) in enumerate(rows):
            is_comment = row[0].startswith("#") and len(row) != len(rows[-1][1])
            if 2 * filled[index] > usual and not is_comment:
                if index and not rows[0][1][0].lower().startswith("sep="):
                    notify(
                        f"{self.source.name}: the table starts on line {line}; what is above is passed over."
                    )
                return rows[index:]
        return rows

    def _without_total(self, rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
        """Sums under the last row would turn yes-or-no labels into numbers to predict."""
        last, is_category = next(rows, None), False
        for following in rows:
            assert last is not None
            is_category = is_category or bool(_TOTAL.fullmatch(last[1][0]))
            yield last
            last = following
        if last and _TOTAL.fullmatch(last[1][0]) and not is_category:
            notify(f"{self.source.name}: line {last[0]}, {quoted(last[1][0])}, sums up and is passed over.")
        elif last:
            yield last

    def _rows(self) -> Iterator[NumberedRow]:
        csv.field_size_limit(min(LINE_LENGTH.value * MB, 2**31 - 1))
        reader = csv.reader(self._lines(), **self.dialect)
        line, most_columns = 1, ATTRIBUTES.value
        try:
            for row in reader:
                if len(row) > most_columns:
                    ATTRIBUTES.check(len(row), f"{self.source.name} has too many columns")
                if any(map(str.strip, row)):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            problem = f"the quotes do not pair up ({error}). Write a quote inside quotes twice."
            raise self.source.error(line, problem) from None

    def _lines(self) -> Iterator[str]:
        for block in self.source.blocks():
            for line in io.StringIO(block.decode()):
                self._bytes_read += len(line)
                yield line


def _dialect(source: Source) -> dict[str, Any]:
    """The dialect in which clevercsv finds the first lines most regular, as arguments of `csv.reader`."""
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    lines = io.StringIO(source.head().decode().lstrip("\n")).readlines(_SAMPLE_CHARACTERS)
    sample = "".join(lines)[: 4 * _SAMPLE_CHARACTERS]
    # `|` also parts label lists, so it is a candidate only where it parts the names too.
    dialects = [SimpleDialect(*marks) for marks in _DIALECTS if marks[0] != "|" or "|" in "".join(lines[:1])]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)

    def merit(dialect: Any) -> tuple[Any, ...]:
        # A backslash in free text must not vanish because the cell looks tidier without it.
        return scores[dialect].P, _readable_rows(sample, dialect), not dialect.escapechar, scores[dialect].T

    return _arguments(max(dialects, key=merit))


def _arguments(dialect: Any) -> dict[str, Any]:
    marks = {name: getattr(dialect, name) or None for name in ("delimiter", "quotechar", "escapechar")}
    return marks | {"strict": True, "skipinitialspace": True}


def _readable_rows(sample: str, dialect: Any) -> int:
    count = 0
    with suppress(csv.Error):
        for _ in csv.reader(io.StringIO(sample), **_arguments(dialect)):
            count += 1
    return count


def _looks_like_data(rows: list[list[str]]) -> bool:
    """Whether each cell of the first row is a number or comes again below, as no name does."""
    first = [cell.strip() for cell in rows[0]]
    if [cell for cell in first if cell] == list(map(str, range(sum(map(bool, first))))):
        return False  # the names that pandas gives by default
    below = [row for row in rows[1:] if len(row) == len(first) and row != rows[0]]
    return all(
        cell in ("", "?")
        or number(cell.replace(",", ".")) is not None
        or any(cell == r[at].strip() for r in below)
        for at, cell in enumerate(first)
    )


def _starts_with_dashes(rows: list[list[str]]) -> bool:
    """A rule or a row of no units under the header. Above words alone, dashes may be categories."""
    if len(rows) < 2 or "".join(rows[0]).strip(" -\u2013\u2014"):
        return False
    return any(
        dash.strip() and number(cell.replace(",", ".")) is not None
        for dash, cell in zip(rows[0], rows[1], strict=False)
    )
