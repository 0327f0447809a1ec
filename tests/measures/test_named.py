"""One label's figure, and a user's own measure."""

import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import mlc

HIKES = Path(__file__).parents[2] / "datasets" / "hikes.arff"
MINE = """
def wrong(truth, predictions, scores):
    count = (truth ^ predictions).mean()
    scores[:] = predictions[:] = 0
    return count
wrong.greater_is_better = False

def many(truth, predictions, scores):
    return scores.mean(axis=0)
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_measures.py").write_text(MINE)
    yield
    sys.modules.pop("my_measures", None)


def test_a_labels_figure_is_that_of_all_its_rows():
    result = mlc.evaluate(
        "br(nb)", HIKES, folds=4, measures=["F1:gloves", "auroc:boots"], keep_predictions=True
    )
    truth, predictions = (
        np.vstack([getattr(f.labelling, k) for f in result.folds]) for k in ("truth", "predictions")
    )
    assert result["f1:gloves"] == pytest.approx(metrics.f1_score(truth[:, 2], predictions[:, 2]))
    areas = [metrics.roc_auc_score(f.labelling.truth[:, 3], f.labelling.scores[:, 3]) for f in result.folds]
    assert result.measures["auroc:boots"]["folds"] == pytest.approx(areas)
    seasons = mlc.evaluate("nb", mlc.load(HIKES, labels="season"), measures=["recall:winter"])
    assert seasons["recall:winter"] == seasons.per_label["winter"]["recall"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("f1:glove", "Did you mean 'gloves'"),
        ("coverage:gloves", "no measure of one label"),
        ("rmse:gloves", "There are: accuracy, precision"),
        ("my_measures.many", "must return one number"),
        ("my_measures.wrongs", "Did you mean 'wrong'"),
        ("os.getcwd", "failed with TypeError"),
    ],
)
def test_a_wrong_name_is_explained(mine, name, message):
    with pytest.raises(mlc.MlcError, match=message):
        mlc.evaluate("dumb", HIKES, measures=[name])


def test_a_users_measure_in_run_and_tune(mine, cli):
    run = cli(
        "run", "-t", HIKES, "-x", 3, "-W", "br(nb)", "--measures", "my_measures.wrong", "--format", "json"
    )
    plain = mlc.evaluate("br(nb)", HIKES, folds=3)
    assert run.json["measures"]["my_measures.wrong"]["folds"] == pytest.approx(
        plain.measures["hamming_loss"]["folds"]
    )
    assert run.json["measures"]["log_loss"]["mean"] == plain["log_loss"]
    own, same = (
        mlc.train(f"tune(mlknn(k=[1, 7, 40]), measure='{name}')", HIKES, threshold=0.5)
        for name in ("my_measures.wrong", "hamming_loss")
    )
    assert own.chosen()[0]["inner_mean"] == pytest.approx(same.chosen()[0]["inner_mean"])

    mlc.save_model(own, "m.mlc")
    del sys.modules["my_measures"]
    mlc.load_model("m.mlc").predict(mlc.load(HIKES))
    assert "my_measures" not in sys.modules
