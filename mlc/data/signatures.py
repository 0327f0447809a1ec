"""Binary files by their first bytes, so that a refusal can say what a file is."""

import re
from typing import NamedTuple


class BinaryKind(NamedTuple):
    """`format` names the reader, where there is one."""

    pattern: bytes
    title: str
    cure: str
    format: str | None = None


_ZIP = rb"PK\x03\x04"
_MEMBER = rb"(?:PK\x03\x04.*?)??PK\x03\x04.{26}"  # a member's name follows
_AS_TABLE = "Save it as Parquet or CSV."
_AS_SHEET = "Save it as xlsx or CSV."
_AS_ARRAYS = "Load it in Python, and give its arrays to mlc.Dataset.from_arrays."
_UNPACK = "Unpack it first. gzip and bzip2 are read as they are."

KINDS = (
    BinaryKind(rb"PAR1[\x00-\x1f]", "a Parquet file", "Save it as CSV.", "parquet"),
    BinaryKind(_MEMBER + rb"xl/workbook\.bin", "a binary Excel workbook (xlsb)", _AS_SHEET),
    BinaryKind(_MEMBER + rb"xl/", "an Excel workbook", "Save it as CSV.", "xlsx"),
    BinaryKind(_MEMBER + rb"mimetypeapplication/vnd\.oasis", "an OpenDocument file (ods)", _AS_SHEET),
    BinaryKind(_MEMBER + rb"word/", "a Word document", _AS_TABLE),
    BinaryKind(_MEMBER + rb"[\w.]+\.npy", "a NumPy archive (npz)", _AS_ARRAYS),
    BinaryKind(_MEMBER + rb"state\.json", "a model of mlc's", "A model goes after -l."),
    BinaryKind(_ZIP, "a zip archive", _UNPACK),
    BinaryKind(rb"\xd0\xcf\x11\xe0", "an old or password-protected Excel workbook (xls)", _AS_SHEET),
    BinaryKind(rb"ARROW1\x00|FEA1\x00|\xff\xff\xff\xff", "a Feather or Arrow file", _AS_TABLE),
    BinaryKind(rb"\x89HDF", "an HDF5 file", _AS_TABLE),
    BinaryKind(rb"\x80[\x02-\x05]", "a Python pickle", _AS_TABLE),
    BinaryKind(rb"SQLite format 3\x00", "an SQLite database", "Export a table as CSV."),
    BinaryKind(rb"\x93NUMPY", "a NumPy array (npy)", _AS_ARRAYS),
    BinaryKind(rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _AS_ARRAYS),
    BinaryKind(rb"RD[AX][23]\n|X\n\x00\x00\x00", "an R data file", _AS_TABLE),
    BinaryKind(rb"\$FL[23]@", "an SPSS file", _AS_TABLE),
    BinaryKind(rb"<stata_dta>", "a Stata file", _AS_TABLE),
    BinaryKind(rb"Obj\x01", "an Avro file", _AS_TABLE),
    BinaryKind(rb"%PDF-\d", "a PDF document", "Give the table as CSV."),
    BinaryKind(rb"\xfd7zXZ\x00", "compressed with xz", _UNPACK),
    BinaryKind(rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    BinaryKind(rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    BinaryKind(rb".{257}ustar *\x00", "a tar archive", _UNPACK),
)
_CONTROL = re.compile(rb"[^\t\n\r -~]")


def binary_kind(start: bytes) -> BinaryKind | None:
    if not _CONTROL.search(start, 0, 1024):  # plain text pays for no other pattern
        return None
    return next((kind for kind in KINDS if re.match(kind.pattern, start, re.DOTALL)), None)
