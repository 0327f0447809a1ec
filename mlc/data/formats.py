"""Telling the file formats apart."""

import re
from pathlib import Path

from mlc.data.dataset import DataOptions
from mlc.data.source import Source, uncompressed_name
from mlc.errors import MlcError

ARFF, CSV, LIBSVM = "arff", "csv", "libsvm"
SUFFIXES = {".arff": ARFF, ".csv": CSV, ".tsv": CSV} | dict.fromkeys(
    (".libsvm", ".svm", ".svmlight", ".xmc"), LIBSVM
)

_FIRST_LINE = re.compile(rb"^[ \t]*+[^\s%#].*", re.MULTILINE)
_ARFF_LINE = re.compile(rb"\s*@(relation|attribute)\s", re.IGNORECASE)
_LIBSVM_LINE = re.compile(rb"[-+0-9, \t]*+(?:(?<![-+,]):\S+(?:\s.*)?)?\s*")


def suffix_of(path: Path) -> str:
    return uncompressed_name(path).suffix.lower()


def format_of(source: Source, options: DataOptions | None = None) -> str:
    """By the name's ending or, failing that, by the options or the first line that is not a comment."""
    head = source.head()
    # A line of free text may look like anything.
    is_csv = options is not None and bool(options.text or options.delimiter or options.no_header)
    if not head.strip(b"\n" if is_csv else None) and len(head) < 4096:
        raise MlcError(f"{source.name} is empty.")
    line = match[0] if (match := _FIRST_LINE.search(head)) else b""
    if _ARFF_LINE.match(line):
        return ARFF
    if suffix_of(source.path) in SUFFIXES:
        return SUFFIXES[suffix_of(source.path)]
    if is_csv:
        return CSV
    if not line:
        return ARFF
    is_libsvm = _LIBSVM_LINE.fullmatch(line) and re.search(rb"(?:^|\s)[0-9]+:[-+.0-9]", head)
    return LIBSVM if is_libsvm else CSV
