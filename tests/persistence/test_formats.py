"""Model files of every format load and predict as when they were saved. keep.py makes them."""

import json

import numpy as np
import pytest

import mlc
from mlc.persistence.archive import FORMAT
from mlc.persistence.classes import CLASSES
from tests.persistence.keep import EXPECTED, outcome, parts_of
from tests.persistence.specimens import FORMATS

KEPT = {
    f"{version}/{expected['file']}": expected
    for version in range(1, FORMAT + 1)
    for expected in map(json.loads, (FORMATS / str(version) / EXPECTED).read_text().splitlines())
}


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_model_predicts_as_it_did(name):
    assert mlc.read_manifest(FORMATS / name)["format"] == int(name.partition("/")[0])
    for key, found in outcome(mlc.load_model(FORMATS / name)).items():
        # Some models compute in single precision, whose last digit depends on the processor.
        np.testing.assert_allclose(found, KEPT[name][key], rtol=0, atol=1e-5)


def test_every_class_is_kept_and_no_name_is_withdrawn():
    held = {kind for name in KEPT for kind, _ in parts_of(FORMATS / name)}
    assert not set(CLASSES) - held, "run: python -m tests.persistence.keep"
    assert not held - set(CLASSES)
