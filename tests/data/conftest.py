import math
import subprocess
import sys

import numpy as np
import pytest

from mlc.data import load
from mlc.data.arff import reader, rows


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.arff"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(file):
    return lambda content, name="data.arff", **flags: load(file(content, name), **flags)


@pytest.fixture(scope="session")
def cells():
    """A data set's features and labels by name, in the file's own terms, with None for a missing value."""

    def shown(value, attribute):
        return None if math.isnan(value) else attribute.values[int(value)] if attribute.is_nominal else value

    def by_name(dataset):
        attributes = dataset.X.columns + dataset.targets.columns
        columns = np.hstack([np.asarray(dataset.X), dataset.Y]).T.tolist()
        named = {a.name: [shown(v, a) for v in column] for a, column in zip(attributes, columns, strict=True)}
        return named | {name: list(texts) for name, texts in dataset.X.texts.items()}

    return by_name


@pytest.fixture(params=["python", "compiled"])
def each_arff_reader(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(reader, "SCAN_FROM", 0)
        monkeypatch.setattr(rows.RowParser, "parse_plain", lambda self, text: None)


@pytest.fixture(scope="session")
def process():
    """Start mlc as a process, after some Python statements."""

    def start(*words, first="pass", **popen):
        code = f"{first}\nfrom mlc.cli.main import main\nmain()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen([sys.executable, "-c", code, *map(str, words)], **pipes | popen)

    return start
