"""The first rows of a stream of lines, as a file of their own. They settle the kinds of its columns."""

import re

from mlc.data.dataset import DataOptions
from mlc.data.formats import CSV, LIBSVM
from mlc.data.source import Source

LINE_FORMATS = (CSV, LIBSVM, "jsonl", "fasttext")
# A quoted cell is followed so far. An unpaired quote may also be ordinary text.
_MOST_LINES_OF_A_CELL = 200
_COUNT_LINE = re.compile(rb"\s*[0-9]+((?:[ \t]+[0-9]+){2}\s*)")


def first_rows(source: Source, format: str, options: DataOptions, rows: int) -> Source:
    """The source is left to be read from its start."""
    if format == CSV:
        rows += (not options.no_header) + (options.skip_rows or 0)
    ahead, lines = source.lines_ahead(), list[bytes]()
    while len(lines) < rows and (line := next(ahead, None)):
        lines.append(line)
    if format == CSV and options.quoting != "none" and b"".join(lines).count(b'"') % 2:
        rest: list[bytes] = []
        while len(rest) < _MOST_LINES_OF_A_CELL and (line := next(ahead, None)):
            rest.append(line)
            if line.count(b'"') % 2:
                lines += rest
                break
    if format == LIBSVM and (counts := _COUNT_LINE.fullmatch(lines[0])):
        held = [line for line in lines[1:] if not line.lstrip().startswith(b"#")]
        lines[0] = b"%d%s" % (len(held), counts[1])
    return source.converted(b"".join(lines))
