"""A program written against a release keeps working: its names, arguments and flags are all still here."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mlc
from mlc import renamed
from tests.compatibility import surface

HERE = Path(__file__).parent
RELEASE = json.loads((HERE / "surface-0.1.0.json").read_text())
FIELD = object()


def find(module, name):
    owner, _, member = name.partition(".")
    found = getattr(importlib.import_module(module), owner)
    if member and member in getattr(found, "__dataclass_fields__", ()):
        return FIELD
    return getattr(found, member) if member else found


def breaks(released, present):
    """The released arguments that a call could no longer pass as it did, and new ones that it would lack."""

    def positional(words):
        cut = next((place for place, word in enumerate(words) if word.startswith("*")), len(words))
        return [word.partition("=")[0] for word in words[:cut]]

    def defaults(words):
        return {word.partition("=")[0]: word.partition("=")[2] for word in words if word != "*"}

    # Dataset and Problem take their labels under both names.
    present = [
        "Y" if word == "truth" and "Y" in released and word not in released else word for word in present
    ]
    was, now = defaults(released), defaults(present)
    lost = [name for name in was if name not in now or (was[name] and now[name] != was[name])]
    moved = [
        name for place, name in enumerate(positional(released)) if positional(present)[place:][:1] != [name]
    ]
    needed = [name for name in now if name not in was and not now[name] and not name.startswith("*")]
    return sorted({*lost, *moved, *needed})


@pytest.mark.parametrize("module", RELEASE["modules"])
def test_a_released_module_keeps_its_names_and_arguments(module):
    importlib.import_module(module)
    broken = {}
    for name, released in RELEASE["modules"][module].items():
        try:
            found = find(module, name)
        except AttributeError:
            broken[name] = "gone"
            continue
        if (
            released is not None
            and found is not FIELD
            and (lost := breaks(released, surface.arguments(found)))
        ):
            broken[name] = lost
    assert broken == {}


def test_what_mlc_no_longer_uses_still_gives_the_same():
    from mlc.data.arff.tokens import written
    from mlc.data.dates import directives
    from mlc.measures.ranks import of_rows
    from mlc.measures.sets import of_predictions
    from mlc.meka.classes.powersets import Pruning

    assert "".join(directives("dd MMM yyyy'T'HH:mm:ss Z")) == "%d %b %YT%H:%M:%S %z"
    assert [written(text) for text in ("a", "it's\n", "")] == ["a", r"'it\'s\n'", "''"]
    truth, scores = np.array([[1.0, 0], [0, 1]]), np.array([[0.9, 0.2], [0.7, 0.6]])
    assert of_rows(truth, scores)["ranking_loss"] == 0.5
    overall, per_label = of_predictions(truth, scores > 0.5)
    assert overall["hamming_loss"] == 0.25 and per_label["precision"].tolist() == [0.5, 1]
    assert Pruning.read_option("-P", "2-2") == 2


def test_the_top_level_names_are_there():
    assert [name for name in RELEASE["top"] if not hasattr(mlc, name)] == []
    assert set(RELEASE["top"]) <= set(dir(mlc))


def test_every_command_keeps_its_flags():
    present = surface.all_flags()
    lost = {command: set(flags) - set(present[command]) for command, flags in RELEASE["flags"].items()}
    assert {command: flags for command, flags in lost.items() if flags} == {}


def test_the_check_of_arguments_sees_each_kind_of_break():
    released = ["a", "b=1", "*", "c=None"]
    assert breaks(released, ["a", "b=1", "d=2", "*", "c=None", "e=3"]) == []
    assert breaks(released, ["a", "d=2", "b=1", "*", "c=None"]) == ["b"]
    assert breaks(released, ["a", "b=2", "*", "c=None"]) == ["b"]
    assert breaks(released, ["a", "b=1"]) == ["c"]
    assert breaks(released, ["a", "b=1", "*", "c=None", "e"]) == ["e"]


def test_an_old_name_is_the_very_object_of_its_new_one():
    for old, new in renamed.NAMES.items():
        assert find(*old.rsplit(".", 1)) is find(*new.rsplit(".", 1))


def test_old_imports_work_in_every_form():
    program = """
import mlc.targets
from mlc.persistence import *
from mlc.evaluation import runner
from mlc.core.parameters import Rule
assert train is mlc.train and runner.evaluate is mlc.evaluate and mlc.targets.MULTILABEL == "multilabel"
"""
    subprocess.run([sys.executable, "-c", program], check=True)
