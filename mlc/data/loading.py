"""Reading a data set, whole or a few rows at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mlc.data import relation
from mlc.data.arff.reader import arff_tables
from mlc.data.dataset import DataOptions, Dataset, Schema
from mlc.data.formats import ARFF, CSV, LIBSVM, format_of
from mlc.data.locating import locate
from mlc.data.matching import Matcher
from mlc.data.options import inheriting, make_options
from mlc.data.roles import Roles
from mlc.data.schemas import find_schema
from mlc.data.source import STDIN, Source, opened, uncompressed_name
from mlc.data.table import Table, joined
from mlc.data.values import listed
from mlc.errors import MlcError, notify
from mlc.features.targets import MULTILABEL
from mlc.files import PathLike

STREAM_ROWS = 10_000


def load(
    path: PathLike,
    options: DataOptions | None = None,
    *,
    like: Dataset | Schema | None = None,
    labels_optional: bool = False,
    relation_notice: bool = True,
    **flags: Any,
) -> Dataset:
    """Read an ARFF, CSV or libsvm file; `-` is standard input. `flags` are DataOptions' fields.

    With `like`, the file is matched to that training data by attribute name and nominal value, and needs no
    label count; `labels_optional` then lets it lack label columns, whose cells are NaN.
    `relation_notice=False` keeps quiet about options in the `@relation` line that are not acted on.
    """
    options = make_options(flags, options)
    with opened(locate(path), options.encoding, measured=True) as source:
        if like is None:
            dataset = _read(source, options)
        else:
            (dataset,) = _matched(source, like, options, labels_optional, rows=None)
    if relation_notice and like is None and (unused := relation.other_options(dataset.relation)):
        notify(
            f"{source.name}: only the label count is read from the @relation line, not {' '.join(unused)}."
        )
    return replace(dataset, sha256=source.sha256)


def stream(
    path: PathLike,
    like: Dataset | Schema,
    rows: int = STREAM_ROWS,
    options: DataOptions | None = None,
    **flags: Any,
) -> Iterator[Dataset]:
    """Yield a file's rows in order, at most `rows` at a time, matched to `like`; labels are optional.

    Memory does not grow with the file. Notices on what did not match come once, after the last rows.
    """
    if rows < 1:
        raise MlcError(f"rows must be at least 1, not {rows}.")
    options = make_options(flags, options)
    with opened(locate(path), options.encoding, measured=False) as source:
        yield from _matched(source, like, options, labels_optional=True, rows=rows)


def _read(source: Source, options: DataOptions) -> Dataset:
    kind = format_of(source)
    own_labels = 0
    if kind == CSV:
        from mlc.data.delimited.reader import csv_table

        table = csv_table(source, options)
    elif kind == LIBSVM:
        from mlc.data.libsvm import libsvm_table

        table, own_labels = libsvm_table(source, options)
    else:
        table = _whole(source, arff_tables(source))
    roles = Roles(source, [attribute.name for attribute in table.attributes], options)
    schema, label_file = find_schema(table, roles, kind, own_labels)
    dataset = Matcher(schema, roles).dataset(table, _name(source, table))
    if kind == CSV and _has_only_ticks(dataset):
        raise MlcError(
            f"{source.name}: the label columns hold only ticks and empty cells. An empty cell is a missing "
            "label; write 1 where a label applies and 0 where it does not."
        )
    return replace(dataset, files=_files(source.path, label_file))


def _has_only_ticks(dataset: Dataset) -> bool:
    Y = dataset.Y
    if dataset.task == MULTILABEL:
        is_ticked = dataset.options.label_list is None and not (Y == 0).any() and (Y == 1).any()
    else:
        is_ticked = all(len(column.values) == 1 for column in dataset.targets.columns)
    return bool(is_ticked and np.isnan(Y).any())


def _matched(
    source: Source, like: Dataset | Schema, options: DataOptions, labels_optional: bool, rows: int | None
) -> Iterator[Dataset]:
    schema = like.schema if isinstance(like, Dataset) else like
    options = inheriting(options, schema.options)
    kind = format_of(source)
    if kind == CSV:
        from mlc.data.delimited.reader import csv_tables_like

        tables = csv_tables_like(source, schema, options, whole=rows is None)
    elif kind == LIBSVM:
        from mlc.data.libsvm import libsvm_tables_like

        tables = libsvm_tables_like(source, schema)
    else:
        tables = arff_tables(source)
    matcher = None
    for table in [_whole(source, tables)] if rows is None else _cut(tables, rows):
        if matcher is None:
            roles = Roles(source, [attribute.name for attribute in table.attributes], options, schema.options)
            matcher = Matcher(schema, roles, labels_optional)
            strings = {a.name for a in table.attributes if a.kind == "string" and kind == ARFF}
            if unused := [name for name in matcher.unused_names() if name not in strings]:
                notify(f"{source.name}: columns that the training data lacks are not used: {listed(unused)}.")
        yield replace(matcher.dataset(table, _name(source, table)), files=_files(source.path))
    if matcher is None:
        raise _no_rows(source)
    matcher.report()


def _whole(source: Source, tables: Iterator[Table]) -> Table:
    parts = list(tables)
    if not parts:
        raise _no_rows(source)
    return joined(parts)


def _cut(tables: Iterator[Table], rows: int) -> Iterator[Table]:
    for table in tables:
        for start in range(0, len(table), rows):
            yield table.rows(slice(start, start + rows)) if len(table) > rows else table


def _no_rows(source: Source) -> MlcError:
    return MlcError(f"{source.name} has no data rows.")


def _name(source: Source, table: Table) -> str:
    if source.path.is_file() and not str(source.path).startswith("/dev/") and str(source.path) != STDIN:
        return uncompressed_name(source.path).stem
    return relation.relation_name(table.relation) or "stdin"


def _files(*paths: Path | None) -> tuple[Path, ...]:
    return tuple(path for path in paths if path is not None and str(path) != STDIN)
