"""Data frames in fit and predict work as the same rows do from a file."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mlc
from mlc.data.arrays import as_features

RNG = np.random.default_rng(0)
TOPICS = ["billing", "crash", "login"]
TRUTH = (RNG.random((60, 3)) < 0.4).astype(int)
LISTS = [[topic for topic, bit in zip(TOPICS, row, strict=True) if bit] for row in TRUTH]
TEXTS = [f"about {' and '.join(topics)} on day{row} again" for row, topics in enumerate(LISTS)]
X = TRUTH + RNG.normal(0, 0.05, TRUTH.shape)


def test_a_frame_scores_as_its_csv_file(tmp_path, cli):
    frame = pd.DataFrame(
        {
            "message": TEXTS,
            "age": pd.array([None, *RNG.integers(20, 70, 59)], "Int64"),
            "paid": pd.array([None, *(RNG.random(59) < 0.5)], "boolean"),
            "amount": ["n/a", *map(str, RNG.random(59))],
            "plan": pd.Categorical(RNG.choice(["free", "pro", "team"], 60)),
            "city": pd.array(RNG.choice(["New York", "San Jose", None], 60), "string"),
            "opened": pd.date_range("2024-01-01", periods=60, tz="Europe/Oslo"),
            "due": [f"2024-03-{day % 28 + 1:02}" for day in range(60)],
        }
    )
    frame.assign(tags=list(map("|".join, LISTS))).to_csv(path := tmp_path / "rows.csv", index=False)
    data = mlc.load(path, text="message", label_list="tags")
    model = mlc.br().fit(frame, pd.Series(LISTS))
    expected = mlc.br().fit(data).predict_proba(data)
    np.testing.assert_allclose(model.predict_proba(frame[frame.columns[::-1]]), expected, atol=1e-6)
    np.testing.assert_allclose(mlc.br().fit(data).predict_proba(frame), expected, atol=1e-6)
    mlc.save_model(model, saved := tmp_path / "model.mlc")
    out = tmp_path / "out.csv"
    assert cli("predict", "-l", saved, "-T", path, "-o", out).status == 0
    np.testing.assert_allclose(pd.read_csv(out).filter(like="score:"), expected, atol=1e-6)


@pytest.mark.parametrize("holder", [lambda texts: pd.DataFrame({"body": texts}), pd.Series, list])
def test_texts_are_learned(holder):
    model = mlc.br(mlc.svm(C=10)).fit(holder(TEXTS), TRUTH)
    assert model.predict(holder(["about crash on some other day"])).tolist() == [[0, 1, 0]]


def test_polars_is_as_pandas():
    columns = {"body": TEXTS, "n": [None, *range(59)], "paid": [None, *[True, False, False] * 19, True, True]}
    columns["plan"] = ["free", "pro", None] * 20
    ours, theirs = (
        mlc.br()
        .fit(library.DataFrame(columns), library.Series(LISTS))
        .predict_proba(library.DataFrame(columns))
        for library in (pl, pd)
    )
    np.testing.assert_array_equal(ours, theirs)


def test_text_without_spaces_is_text_and_ids_are_refused():
    assert list(as_features(pd.DataFrame({"t": [f"今天的天气很好{c}" for c in "啊吧呢吗了"]})).texts) == ["t"]
    with pytest.raises(mlc.MlcError, match="'ticket' has 60 different values"):
        mlc.br().fit(pd.DataFrame({"ticket": [f"T-{row}" for row in range(60)], "x": X[:, 0]}), TRUTH)


@pytest.mark.parametrize(
    "Y",
    [
        LISTS,
        list(map(set, LISTS)),
        pd.Series(LISTS),
        pd.Series(map(tuple, LISTS)),
        pd.Series(map(np.array, LISTS)),
        pd.Series(map(str, LISTS)),
        pd.Series(["|".join(topics) or np.nan for topics in LISTS]),
        pd.Series(TRUTH.tolist()),
        pd.Series([np.flatnonzero(row).tolist() for row in TRUTH]),
        pd.DataFrame({"tags": LISTS}),
        pd.DataFrame(TRUTH).astype(str),
        pd.DataFrame(TRUTH).astype("category"),
        pd.DataFrame(TRUTH).astype({0: bool, 1: "Int8", 2: object}),
    ],
)
def test_every_form_of_the_same_labels(Y):
    model = mlc.br().fit(X, Y)
    np.testing.assert_array_equal(model.predict(X), TRUTH)
    assert model.score(X, Y) == 1


def test_yes_and_no_come_back_as_written():
    Y = pd.DataFrame(np.where(TRUTH, "yes", "no"))
    model = mlc.br().fit(X, Y)
    assert model.predict_proba(X).shape == TRUTH.shape
    assert model.predict(X).tolist() == Y.to_numpy().tolist()


def test_a_listed_label_that_training_lacks_makes_its_row_wrong():
    assert mlc.br().fit(X, LISTS).score(X[:2], pd.Series([LISTS[0], [*LISTS[1], "new"]])) == 0.5


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "Float64", "string", "category", object])
def test_a_missing_label_is_as_nan(dtype):
    Y, gaps = pd.DataFrame(TRUTH).astype(dtype), TRUTH.astype(float)
    Y.iloc[3, 1], gaps[3, 1] = pd.NA, np.nan
    model = mlc.br().fit(X, Y)
    np.testing.assert_array_equal(model.predict_proba(X), mlc.br().fit(X, gaps).predict_proba(X))
    assert model.score(X, Y) == 1


@pytest.mark.parametrize("dtype", ["Int64", "string"])
def test_a_missing_class(dtype):
    y = pd.Series(TRUTH[:, 0] + 2 * TRUTH[:, 1]).astype(dtype)
    y[0] = pd.NA
    expected = mlc.logistic().fit(X[1:], y[1:]).predict(X)
    assert mlc.logistic().fit(X, y).predict(X).tolist() == expected.tolist()


@pytest.mark.parametrize("dtype", [float, "category", object, str])
def test_category_codes_that_became_floats(dtype):
    train = as_features(pd.DataFrame({"code": pd.Categorical([1, 2, 10])}))
    test = as_features(pd.DataFrame({"code": pd.Series([10.0, np.nan, 2.0]).astype(dtype)}), train.columns)
    np.testing.assert_array_equal(test.values, [train.values[2], [np.nan], train.values[1]])


@pytest.mark.parametrize("task", ["multilabel", "multitarget", "regression"])
def test_score_matches_the_columns_of_y_by_name(task):
    X = np.random.default_rng(0).random((40, 3))
    values = {"multilabel": X > 0.5, "multitarget": np.where(X > 0.5, "high", "low"), "regression": X}[task]
    Y, model = pd.DataFrame(values, columns=list("abc")), mlc.br(mlc.knn(n_neighbors=1))
    model.fit(X, Y)
    assert model.score(X, Y[["c", "a", "b"]]) == model.score(X, values) == pytest.approx(1)
    with pytest.raises(mlc.MlcError, match="y has the columns"):
        model.score(X, Y.rename(columns={"c": "d"}))
    assert model.fit(X, values).score(X, Y.set_axis(["y1", "y2", "y3"], axis=1)) == pytest.approx(1)


def test_score_refuses_a_y_that_no_prediction_could_equal():
    X = np.random.default_rng(0).random((40, 3))
    numbers, words = (X > 0.5).astype(int), np.where(X > 0.5, "yes", "no")
    for fitted, given in [(numbers, words), (words, numbers)]:
        with pytest.raises(mlc.MlcError, match="Give y as predict gives it"):
            mlc.br().fit(X, fitted).score(X, given)
    with pytest.raises(mlc.MlcError, match="y has the shape"):
        mlc.br().fit(X, numbers).score(X, numbers.T)
