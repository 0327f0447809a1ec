"""Model files of every format load and predict as when they were saved. keep.py makes them."""

import json

import numpy as np
import pytest

import mlc
from mlc.persistence.archive import FORMAT
from mlc.persistence.classes import CLASSES
from tests.persistence.keep import EXPECTED, load_kept, outcome, parts_of
from tests.persistence.specimens import FORMATS

KEPT = {
    f"{path.parent.name}/{expected['file']}": expected
    for path in sorted(FORMATS.glob(f"*/{EXPECTED}"))
    for expected in map(json.loads, path.read_text().splitlines())
}


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_model_predicts_as_it_did(name):
    assert mlc.read_manifest(FORMATS / name)["format"] == int(name.partition("/")[0])
    for key, found in outcome(load_kept(FORMATS / name)).items():
        # Some models compute in single precision, whose last digit depends on the processor.
        np.testing.assert_allclose(found, KEPT[name][key], rtol=0, atol=1e-5)


def test_every_earlier_format_is_kept_and_so_is_every_class_once_the_present_one_is():
    versions = {int(name.partition("/")[0]) for name in KEPT}
    assert versions >= set(range(1, FORMAT))
    if FORMAT in versions:  # its files are made when it is released, since they never change after
        held = {kind for name in KEPT for kind, _ in parts_of(load_kept(FORMATS / name))}
        assert not set(CLASSES) - held, "run: python -m tests.persistence.keep"
