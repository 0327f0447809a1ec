"""ARFF text, dense or sparse."""

from dataclasses import replace

import numpy as np

from mlc.data import dates, relation
from mlc.data.arff.tokens import written
from mlc.data.dataset import Dataset
from mlc.data.output.layout import Layout, Spelling
from mlc.data.table import Table
from mlc.data.values import number_text
from mlc.features import Attribute
from mlc.features.matrices import to_sparse


class ArffWriter:
    """With `for_mulan`, the labels stay where they are, for an XML file to name."""

    def __init__(self, dataset: Dataset, sparse: bool, for_mulan: bool) -> None:
        self.layout = Layout(dataset, labels_together=not for_mulan)
        self.sparse = sparse
        self.comments = dataset.comments
        self.spelling = Spelling("?", written, _date)
        count = None if for_mulan else self.layout.label_count
        self.relation = relation.with_label_count(dataset.relation or dataset.name, count)
        cells = {column.attribute.name: column.cells for column in dataset.others}
        for at, attribute in enumerate(dataset.X.columns):
            if attribute.kind == "date":
                cells[attribute.name] = np.asarray(dataset.X[:, at])[:, 0]
        self.layout.attributes = tuple(
            _with_fitting_pattern(a, cells[a.name]) if a.kind == "date" else a for a in self.layout.attributes
        )

    def header(self) -> str:
        lines = [f"@attribute {written(a.name)} {_type(a)}" for a in self.layout.attributes]
        return "\n".join([*self.comments, f"@relation {written(self.relation)}", "", *lines, "", "@data", ""])

    def rows(self, dataset: Dataset) -> str:
        table = self.layout.table(dataset)
        lines = self._sparse_rows(table) if self.sparse else list(map(",".join, self.spelling.rows(table)))
        if table.weights is not None:
            for row in np.flatnonzero(table.weights != 1):
                lines[row] += f",{{{number_text(table.weights[row])}}}"
        return "".join(line + "\n" for line in lines)

    def _sparse_rows(self, table: Table) -> list[str]:
        matrix = to_sparse(table.values)
        positions, values, starts = matrix.indices.tolist(), matrix.data.tolist(), matrix.indptr.tolist()
        entries = list(zip(positions, values, strict=True))
        texts = {(at, value): self.spelling.value(value, table.attributes[at]) for at, value in set(entries)}
        strings = {
            at: self.spelling.cells(cells, table.attributes[at]) for at, cells in table.strings.items()
        }
        lines = []
        for row in range(len(table)):
            cells = [(entry[0], texts[entry]) for entry in entries[starts[row] : starts[row + 1]]]
            if strings:
                cells = sorted(cells + [(at, column[row]) for at, column in strings.items()])
            lines.append("{" + ",".join([f"{at} {text}" for at, text in cells]) + "}")
        return lines


def _type(attribute: Attribute) -> str:
    if attribute.is_nominal:
        return "{" + ",".join(map(written, attribute.values)) + "}"
    return f"date {written(attribute.date_format or '')}" if attribute.kind == "date" else attribute.kind


def _holds(pattern: str, value: float) -> bool:
    return dates.seconds(dates.date_text(value, pattern), pattern) == value


def _with_fitting_pattern(attribute: Attribute, cells: np.ndarray) -> Attribute:
    known = np.unique(cells[~np.isnan(cells)]).tolist()
    patterns = filter(None, [attribute.date_format, dates.ISO_PATTERN])
    fitting = (pattern for pattern in patterns if all(_holds(pattern, value) for value in known))
    return replace(attribute, date_format=next(fitting, dates.FINE_ISO_PATTERN))


def _date(value: float, attribute: Attribute) -> str:
    pattern = attribute.date_format or dates.ISO_PATTERN
    return written(dates.date_text(value, pattern) if _holds(pattern, value) else dates.iso_text(value))
