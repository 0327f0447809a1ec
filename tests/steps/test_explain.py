import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import mlc

TICKETS = Path(__file__).parents[2] / "datasets" / "tickets.csv"
DATA = mlc.load(TICKETS, id="ticket", text="message", label_list="tags", ignore="plan")
TEXTS = DATA.X.texts["message"].tolist()
NEW = ["I was charged twice, and can't log in!", "The app crashes when I export my invoice"]


def test_effects_are_scikit_learns_weights_times_values():
    words = TfidfVectorizer().fit(TEXTS)
    values = words.transform(NEW[:1]).toarray()[0]
    (found,) = mlc.explain(mlc.train("logistic", DATA, threshold="top:2"), NEW[:1], 3)
    assert len(found) == 2
    for label, effects in found.items():
        oracle = LogisticRegression(tol=1e-9).fit(words.transform(TEXTS), DATA.Y[:, DATA.labels.index(label)])
        products = oracle.coef_[0] * values
        best = np.argsort(-abs(products))[:3]
        expected = dict(zip(words.get_feature_names_out()[best], products[best], strict=True))
        assert effects == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    "method",
    [
        "pipe(tfidf(words=(1, 2), chars=(2, 5), sublinear=True), br(svm(C=0.1, loss='squared_hinge')))",
        "pipe(union(pipe(tfidf, select(k=90)), tfidf(words=None, chars=(3, 3)), weights=(2, 1)), ridge)",
        "tune(br(pipe(select(k=60), svm(C=[1, 2]))))",
        "br(sklearn.linear_model.LogisticRegression)",
    ],
)
def test_effects_are_words_and_add_up_to_the_margin(method):
    model = mlc.train(method, DATA, threshold=0.0)
    margins = logit(model.predict_proba(NEW)) - logit(model.predict_proba([""]))
    for text, row, found in zip(NEW, margins, mlc.explain(model, NEW, 999), strict=True):
        np.testing.assert_allclose([sum(found[label].values()) for label in DATA.labels], row, atol=0.01)
        assert all(name.split()[0] in text.lower() for effects in found.values() for name in effects)


def test_a_model_of_some_columns_names_them():
    X = np.zeros((40, 50))
    X[:20, 7] = X[20:, 31] = 1
    model = mlc.train("logistic", X, X[:, [7, 31]], threshold=0.5)
    assert type(model.method_.model_).__name__ == "OnColumns"
    assert [{k: list(v) for k, v in row.items()} for row in mlc.explain(model, X[[0, 39]])] == [
        {"y0": ["x7"]},
        {"y1": ["x31"]},
    ]


def test_a_low_number_and_a_category_count_for_a_class():
    rows = {"heat": [0.0, 1, 2, 7, 8, 9] * 2, "sky": ["snow", "snow", "fog", "fog", "sun", "sun"] * 2}
    model = mlc.train("logistic", rows, ["cold", "cold", "cold", "warm", "warm", "warm"] * 2)
    (found,) = mlc.explain(model, [{"heat": 0, "sky": "snow"}])
    assert set(found["cold"]) == {"heat", "sky=snow"} and min(found["cold"].values()) > 0


def test_the_command(cli, tmp_path):
    model, path, rows = mlc.train("svm", DATA, threshold="top:1"), tmp_path / "m.mlc", tmp_path / "new.txt"
    mlc.save_model(model, path)
    rows.write_text("\n".join(NEW))
    lines = cli("predict", "-l", path, "-T", rows, "--explain", "--format", "jsonl").out.splitlines()
    assert [json.loads(line)["explanation"] for line in lines] == mlc.explain(model, NEW)
    ((label, effects),) = mlc.explain(model, NEW, 1)[0].items()
    ((word, effect),) = effects.items()
    assert f",{label}: {word} {effect:+g}\n" in cli("predict", "-l", path, "-T", rows, "--explain", 1).out
    mlc.save_model(mlc.train("knn", DATA, threshold=0.5), path)
    refused = cli("predict", "-l", path, "-T", rows, "--explain")
    assert (refused.status, refused.out, "knn) has no weight" in refused.err) == (2, "", True)
