"""The compiled reader of plain ARFF rows. A block with anything unusual is left to `RowParser`."""

import numpy as np

from mlc.data.arff.header import Header
from mlc.data.table import Table, sparse_rows
from mlc.native import kernel

TAB, LINE_FEED, RETURN, SPACE, QUOTE, PERCENT, APOSTROPHE = b"\t\n\r \"%'"
PLUS, COMMA, MINUS, POINT, ZERO, NINE, QUESTION, UPPER_E, BACKSLASH, LOWER_E, OPEN, CLOSE = b"+,-.09?E\\e{}"

UNUSUAL = -1
# A whole number up to 2**53 and a power of ten up to 22 are both exact, so one product or quotient of
# them is correctly rounded (Clinger 1990). Other numbers are set aside for Python's float.
EXACT_MANTISSA = 2**53
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
# Positions in the kernel's `totals`.
IS_SPARSE, CELLS, HARD_CELLS, HARD_BYTES, LINES = range(5)


class Scanner:
    def __init__(self, header: Header) -> None:
        """Lay out each distinct list of nominal values once, sorted for binary search."""
        self.header = header
        ranges: dict[tuple[str, ...], tuple[int, int]] = {(): (0, 0)}
        entries: list[tuple[bytes, int]] = []
        for values in dict.fromkeys(attribute.values for attribute in header.attributes):
            if values:
                ranges[values] = (len(entries), len(entries) + len(values))
                entries += sorted((value.encode(), code) for code, value in enumerate(values))
        self.ranges = np.array([ranges[attribute.values] for attribute in header.attributes], np.int64)
        self.spellings = np.frombuffer(b"".join(spelling for spelling, _ in entries) + b" ", np.uint8)
        self.starts = np.cumsum([0] + [len(spelling) for spelling, _ in entries], dtype=np.int64)
        self.codes = np.array([code for _, code in entries] + [0], np.float64)
        self._reserve(0)

    def _reserve(self, size: int) -> None:
        most = size // 2 + 1  # a cell or row takes at least two bytes
        self.hard_text = np.empty(size, np.uint8)
        self.cells = np.empty(most)
        self.positions, self.row_ends, self.hard_cells = (np.empty(most, np.int32) for _ in range(3))

    def scan(self, block: bytes) -> tuple[Table, int] | None:
        """The block's rows and its number of lines, or None."""
        if len(block) > len(self.hard_text):
            self._reserve(len(block) + len(block) // 4)
        totals = np.zeros(5, np.int64)
        text = np.frombuffer(block, np.uint8)
        nominal = (self.ranges, self.spellings, self.starts, self.codes)
        output = (self.cells, self.positions, self.row_ends, self.hard_text, self.hard_cells, totals)
        rows = scan_rows(text, *nominal, _POWERS, *output)
        if rows == UNUSUAL:
            return None
        cells = self.cells[: totals[CELLS]].copy()
        if totals[HARD_CELLS]:
            hard = np.array(list(map(float, self.hard_text[: totals[HARD_BYTES]].tobytes().split())))
            if not np.isfinite(hard).all():
                return None
            cells[self.hard_cells[: len(hard)]] = hard
        width = len(self.header.attributes)
        if totals[IS_SPARSE]:
            values = sparse_rows(cells, self.positions[: len(cells)].copy(), self.row_ends[:rows], width)
            values.eliminate_zeros()
        else:
            values = cells.reshape(rows, width)
        return Table(self.header.attributes, values, relation=self.header.relation), int(totals[LINES])


@kernel()
def scan_rows(
    text: np.ndarray,
    ranges: np.ndarray,
    spellings: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
    powers: np.ndarray,
    cells: np.ndarray,
    positions: np.ndarray,
    row_ends: np.ndarray,
    hard_text: np.ndarray,
    hard_cells: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Returns the number of rows. `text` ends in a line feed, at which every inner loop stops."""
    width = len(ranges)
    at = rows = count = 0
    while at < len(text):
        at = _after_blanks(text, at)
        if text[at] != LINE_FEED and text[at] != PERCENT:
            sparse = text[at] == OPEN
            if rows and sparse != totals[IS_SPARSE]:
                return UNUSUAL
            totals[IS_SPARSE] = sparse
            if sparse:
                at = _after_blanks(text, at + 1)
            column = -1
            more = not (sparse and text[at] == CLOSE)
            while more:
                previous = column
                if sparse:
                    column, at = _index(text, at)
                else:
                    column += 1
                if column <= previous or column >= width:
                    return UNUSUAL
                start = at
                if text[at] == QUESTION:
                    value, at = np.nan, at + 1
                elif ranges[column, 1]:
                    entry, at = _nominal(text, at, ranges[column, 0], ranges[column, 1], spellings, starts)
                    value = codes[entry]
                else:
                    value, at = _number(text, at, powers)
                    if value == np.inf:
                        _set_aside(text, start, at, count, hard_text, hard_cells, totals)
                if at == UNUSUAL:
                    return UNUSUAL
                cells[count] = value
                if sparse:
                    positions[count] = column
                count += 1
                at = _after_blanks(text, at)
                more = text[at] == COMMA
                if more:
                    at = _after_blanks(text, at + 1)
                    more = sparse or column < width - 1
            if sparse and text[at] == CLOSE:
                at = _after_blanks(text, at + 1)
            elif sparse or column != width - 1:
                return UNUSUAL
            row_ends[rows] = count
            rows += 1
        if text[at] == PERCENT:
            while text[at] != LINE_FEED:
                at += 1
        if text[at] != LINE_FEED:
            return UNUSUAL
        at += 1
        totals[LINES] += 1
    totals[CELLS] = count
    return rows


@kernel()
def _after_blanks(text: np.ndarray, at: int) -> int:
    while text[at] == SPACE or text[at] == TAB or text[at] == RETURN:
        at += 1
    return at


@kernel()
def _index(text: np.ndarray, at: int) -> tuple[int, int]:
    """A sparse entry's index, and where its value starts."""
    start, index = at, 0
    while ZERO <= text[at] <= NINE and at - start < 10:
        index = index * 10 + (text[at] - ZERO)
        at += 1
    value_start = _after_blanks(text, at)
    return (index if start < at < value_start else UNUSUAL), value_start


@kernel()
def _number(text: np.ndarray, at: int, powers: np.ndarray) -> tuple[float, int]:
    """A number and where it ends. Infinity stands for one that cannot be rounded correctly here."""
    negative = text[at] == MINUS
    if negative or text[at] == PLUS:
        at += 1
    mantissa = digits = exponent = 0
    after_point = False
    while True:
        if ZERO <= text[at] <= NINE:
            if mantissa <= EXACT_MANTISSA:
                mantissa = mantissa * 10 + (text[at] - ZERO)
            digits += 1
            exponent -= after_point
        elif text[at] == POINT and not after_point:
            after_point = True
        else:
            break
        at += 1
    if digits == 0:
        return 0.0, UNUSUAL
    if text[at] == LOWER_E or text[at] == UPPER_E:
        at += 1
        sign = -1 if text[at] == MINUS else 1
        if text[at] == MINUS or text[at] == PLUS:
            at += 1
        start, written = at, 0
        while ZERO <= text[at] <= NINE and at - start < 6:
            written = written * 10 + (text[at] - ZERO)
            at += 1
        if at == start:
            return 0.0, UNUSUAL
        exponent += sign * written
    if mantissa > EXACT_MANTISSA or abs(exponent) >= len(powers):
        return np.inf, at
    value = mantissa / powers[-exponent] if exponent < 0 else mantissa * powers[exponent]
    return (-value if negative else value), at


@kernel()
def _nominal(
    text: np.ndarray, at: int, low: int, high: int, spellings: np.ndarray, starts: np.ndarray
) -> tuple[int, int]:
    """The entry between `low` and `high` that is spelled as the value here, and where the value ends."""
    start = at
    if text[at] == APOSTROPHE or text[at] == QUOTE:
        start = at = at + 1
        while text[at] != text[start - 1]:
            if text[at] == BACKSLASH or text[at] == LINE_FEED:
                return 0, UNUSUAL
            at += 1
        end = at + 1
    else:
        while text[at] > SPACE and text[at] != COMMA and text[at] != CLOSE:
            if text[at] == PERCENT or text[at] == OPEN:
                return 0, UNUSUAL
            at += 1
        if at == start:
            return 0, UNUSUAL
        end = at
    while low < high:
        middle = (low + high) >> 1
        first, length = starts[middle], starts[middle + 1] - starts[middle]
        order = at - start - length
        for offset in range(min(length, at - start)):
            if text[start + offset] != spellings[first + offset]:
                order = np.int64(text[start + offset]) - np.int64(spellings[first + offset])
                break
        if order == 0:
            return middle, end
        low, high = (low, middle) if order < 0 else (middle + 1, high)
    return 0, UNUSUAL


@kernel()
def _set_aside(
    text: np.ndarray,
    start: int,
    end: int,
    cell: int,
    hard_text: np.ndarray,
    hard_cells: np.ndarray,
    totals: np.ndarray,
) -> None:
    written = totals[HARD_BYTES]
    for offset in range(end - start):
        hard_text[written + offset] = text[start + offset]
    hard_text[written + end - start] = SPACE
    totals[HARD_BYTES] = written + end - start + 1
    hard_cells[totals[HARD_CELLS]] = cell
    totals[HARD_CELLS] += 1
