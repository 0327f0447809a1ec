"""A program written against a release keeps working: its names, arguments and flags are all still here."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

import mlc
from mlc import renamed
from tests.compatibility import surface

HERE = Path(__file__).parent
RELEASE = json.loads((HERE / "surface-0.1.0.json").read_text())
# Inner helpers whose job no longer exists. Nothing that a package exported may be among them.
RETIRED = {
    line.split()[0]
    for path in (HERE / "retired").glob("*.txt")
    for line in path.read_text().splitlines()
    if line.strip() and not line.startswith("#")
}
FIELD = object()


def is_retired(name):
    return any(name == each or name.startswith(f"{each}.") for each in RETIRED)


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


@pytest.mark.parametrize("module", [name for name in RELEASE["modules"] if not is_retired(name)])
def test_a_released_module_keeps_its_names_and_arguments(module):
    importlib.import_module(module)
    broken = {}
    for name, released in RELEASE["modules"][module].items():
        if is_retired(f"{module}.{name}"):
            continue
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


def test_nothing_exported_is_retired():
    exported = set(RELEASE["top"])
    for module, names in RELEASE["modules"].items():
        if any(other.startswith(f"{module}.") for other in RELEASE["modules"]):
            assert not [name for name in names if is_retired(f"{module}.{name}")]
            exported |= set(names)
    classes = {name for name in exported if name[0].isupper()}
    assert [name for name in RETIRED if classes & set(name.split("."))] == []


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
