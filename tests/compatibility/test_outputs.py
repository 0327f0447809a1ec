"""A program that reads a release's output keeps working: its keys and columns are all still there."""

import json
import sys
from pathlib import Path

from tests.compatibility import outputs

RELEASE = json.loads((Path(__file__).parent / "outputs-0.1.0.json").read_text())


def test_every_key_and_column_of_the_release_is_still_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    present = outputs.all_keys()
    lost = {name: sorted(set(keys) - set(present[name])) for name, keys in RELEASE.items()}
    assert {name: keys for name, keys in lost.items() if keys} == {}


def test_a_key_that_moves_or_changes_type_counts_as_lost():
    released = outputs.paths({"a": [{"b": 1}], "c": None})
    assert released <= outputs.paths({"a": [{"b": 2.5, "new": 0}], "c": "now set"})
    assert released - outputs.paths({"a": [{"b": "1"}], "c": None}) == {".a[].b: number"}
    assert ".a[].b" in released - outputs.paths({"a": {"b": 1}, "c": None})
