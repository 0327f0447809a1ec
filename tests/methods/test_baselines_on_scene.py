import pytest

import mlc


@pytest.mark.parametrize(
    ("name", "floor"), [("lift", 0.73), ("iblr", 0.6), ("plst", 0.6), ("net", 0.6), ("calibrate", 0.6)]
)
def test_it_reaches_its_floor(name, floor, data_folder):
    assert mlc.evaluate(name, data_folder / "Scene.arff", randomize=True)["f1_micro"] >= floor
