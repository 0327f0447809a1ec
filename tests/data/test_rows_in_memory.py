"""Strings, dicts, frames and arrays, wherever a file would do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy

import mlc
from mlc.features import labels as label_storage

TICKETS = Path(__file__).parents[2] / "datasets" / "tickets.csv"
FLAGS = {"id": "ticket", "text": "message", "label_list": "tags"}


@pytest.fixture(scope="module")
def frame():
    return pd.read_csv(TICKETS)


@pytest.mark.parametrize("method", ["br(logistic)", "pipe(tfidf(chars=(2, 4)), br(svm))", "plt"])
@pytest.mark.parametrize("top", [None, 2])
def test_strings_get_the_labels_of_their_file(method, top, frame, tmp_path):
    data = mlc.load(TICKETS, ignore="plan", **FLAGS)
    mlc.save_model(mlc.train(method, data, threshold=0.4, top=top), tmp_path / "m.mlc")
    model = mlc.load_model(tmp_path / "m.mlc")
    mlc.predict_file(model, TICKETS, tmp_path / "out.jsonl")
    expected = pd.read_json(tmp_path / "out.jsonl", lines=True)["labels"].tolist()
    assert any(expected)
    assert model.predict_labels(frame["message"].tolist()) == expected
    assert [model.predict_labels([text])[0] for text in frame["message"][:5]] == expected[:5]


def test_dicts_score_as_their_file(frame):
    data = mlc.load(TICKETS, **FLAGS)
    model = mlc.train("br(logistic)", data, threshold=0.5)
    for rows in (frame.to_dict("records"), frame.to_dict("list"), frame):
        np.testing.assert_allclose(model.predict_proba(rows), model.predict_proba(data))
    gap = [{"message": "I was charged twice"}, {"message": "hi", "plan": "free"}]
    assert (model.predict_proba(gap)[0] == model.predict_proba([gap[0] | {"plan": None}])[0]).all()
    for rows, words in [
        ("a text", r"give \[text\]"),
        (gap[1], r"give \[row\]"),
        (["a text"], "'plan', 'message', so it takes a list of dicts"),
        (gap[:1], "lacks the training columns 'plan'"),
        ([], "no rows"),
    ]:
        with pytest.raises(mlc.MlcError, match=words):
            model.predict_labels(rows)


def test_names_of_classes():
    X = np.arange(8.0)[:, None]
    y = np.array(["ham"] * 4 + ["spam"] * 4)
    for method in (mlc.br(mlc.nb()), mlc.mlknn(k=2)):
        assert method.fit(X, y).predict_labels(X[[0, 7]]) == [["ham"], ["spam"]]
    with pytest.raises(mlc.MlcError, match="no labels"):
        mlc.br(mlc.ridge()).fit(X, X[:, 0] / 3).predict_labels(X)


def test_many_labels_stay_sparse_in_fit(monkeypatch):
    monkeypatch.setattr(label_storage, "DENSE_CELLS", 10)
    monkeypatch.setenv("MLC_MAX_DENSE_MB", "0")
    texts = [f"word{row % 10} text" for row in range(40)]
    lists = [{f"t{row % 10}"} for row in range(40)]
    matrix = scipy.sparse.csr_array(np.tile(np.eye(10), (4, 1)))
    for Y, name in ((lists, "t3"), (matrix, "y3")):
        model = mlc.Thresholded(mlc.plt(), "top:1", top=3).fit(texts, Y)
        assert model.predict_labels(["word3"]) == [[name]]
