"""Model files of every format load and predict as when they were saved. keep.py makes them."""

import csv
import io
import json

import numpy as np
import pytest

import mlc
from mlc.persistence.archive import FORMAT
from tests.persistence.keep import EXPECTED, SAVED, outcome, parts_of
from tests.persistence.specimens import FORMATS

KEPT = {
    f"{path.parent.name}/{expected['file']}": expected
    for path in sorted(FORMATS.glob(f"*/{EXPECTED}"))
    for expected in map(json.loads, path.read_text().splitlines())
}


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_model_predicts_as_it_did(name, monkeypatch):
    monkeypatch.chdir(FORMATS)  # where a model finds its encoder
    assert mlc.read_manifest(FORMATS / name)["format"] == int(name.partition("/")[0])
    for key, found in outcome(mlc.load_model(FORMATS / name), KEPT[name].get("rows")).items():
        # Some models compute in single precision, whose last digit depends on the processor.
        np.testing.assert_allclose(found, KEPT[name][key], rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["br", "nb", "svm"])
def test_a_text_model_of_format_1_keeps_its_tokens_and_data_flags_under_the_command(name, cli):
    """The texts hold Hindi, Chinese, Thai, upper case, digits, and accents both composed and decomposed."""
    done = cli("predict", "-l", FORMATS / "1" / f"scripts-{name}.mlc", "-T", FORMATS / "new-scripts.csv")
    rows, expected = list(csv.DictReader(io.StringIO(done.out))), KEPT[f"1/scripts-{name}.mlc"]
    assert [row["ticket"] for row in rows] == [f"N{number}" for number in range(14)]
    for prefix, key in (("score:", "scores"), ("pred:", "labels")):
        found = [[float(cell) for column, cell in row.items() if column.startswith(prefix)] for row in rows]
        np.testing.assert_allclose(found, expected[key], rtol=0, atol=1e-5)


def test_every_earlier_format_is_kept_and_so_is_every_class_once_the_present_one_is():
    versions = {int(name.partition("/")[0]) for name in KEPT}
    assert versions >= set(range(1, FORMAT))
    if FORMAT in versions:  # its files are made when it is released, since they never change after
        held = {kind for name in KEPT for kind, _ in parts_of(mlc.load_model(FORMATS / name))}
        assert not SAVED - held, "run: python -m tests.persistence.keep"
