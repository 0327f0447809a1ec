"""An ARFF file, block by block."""

from collections.abc import Iterator
from itertools import chain

from mlc.data.arff.header import read_header
from mlc.data.arff.rows import RowParser
from mlc.data.source import Source
from mlc.data.table import Table

# Below this many bytes, loading the compiled scanner takes longer than it saves.
SCAN_FROM = 400_000


def arff_tables(source: Source) -> Iterator[Table]:
    blocks = source.blocks()
    header, first_block = read_header(source, blocks)
    can_scan = all(attribute.kind in ("numeric", "nominal") for attribute in header.attributes)
    parser = scanner = None
    line = header.next_line
    for block in chain([first_block], blocks):
        if can_scan and scanner is None and len(block) >= SCAN_FROM:
            from mlc.data.arff.scanner import Scanner

            scanner = Scanner(header)
        if scanner and (scanned := scanner.scan(block)):
            table, lines = scanned
        else:
            parser = parser or RowParser(source, header)
            table, lines = parser.parse(block, line), block.count(b"\n")
        line += lines
        if len(table):
            yield table
