import re
from dataclasses import dataclass

import numpy as np
import pytest


@dataclass
class Printed:
    """What a command line printed, read as a script would."""

    out: str
    err: str

    @property
    def rows(self):
        lines = self.out[self.out.index("== Evaluation Info") :].splitlines()
        return {line[:31].strip(): line[31:].strip() for line in lines if line and not line.startswith("==")}

    def __getitem__(self, name):
        text = self.rows[name]
        return [float(part) for part in re.findall(r"[^][, ]+", text)] if "[" in text else float(text)

    @property
    def scores(self):
        """From -verbosity 6 on."""
        return np.array([row.split() for row in re.findall(r"^\|.*\] \[(.*)\]$", self.out, re.M)], float)

    @property
    def timeless(self):
        return re.sub(r"(?m)^((Build|Test|Total) Time +)\S+ *$", r"\1", self.out)


@pytest.fixture
def printed():
    return Printed


@pytest.fixture
def meka(cli):
    """Run a command line that must succeed. A class may come without `meka.classifiers.multilabel.`."""

    def run(name, *words):
        is_full = name.startswith(("meka.", "weka.", "-"))
        outcome = cli(name if is_full else f"meka.classifiers.multilabel.{name}", *words)
        assert outcome.status == 0, outcome.err
        return Printed(outcome.out, outcome.err)

    return run


@pytest.fixture(scope="session")
def reference(data_folder):
    folder = data_folder.parent / "reference"
    if not folder.is_dir():
        pytest.skip("needs MEKA's recorded results, in the folder reference beside MLC_DATA")
    return folder
