"""Against Weka 3.9.7 on nominal, missing, weighted and sparse data. record.py made its scores."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import mlc
from mlc.core.online import Setup, Turns
from mlc.meka import method_from_words
from mlc.meka.weka import ibk, logistic
from tests import synthetic
from tests.meka.weka.problems import (
    FIRST_ROWS,
    FOREST,
    KERNEL,
    KINDS,
    LEARNERS,
    UPDATED,
    problems_for,
    words_of,
    write_files,
)

RECORDED = map(json.loads, Path(__file__).with_name("scores.jsonl").read_text().splitlines())
WEKA = {tuple(record[:3]): np.array(record[3]) for record in RECORDED}
PRUNED_ON_ROWS = ["trees.REPTree -M 2", "trees.REPTree -S 4 -N 4 -M 5 -I 1 -R", "meta.Bagging -I 10"]
EAGER = [learner for learner in LEARNERS if "HoeffdingTree -G" in learner]
CALIBRATED = [learner for learner in LEARNERS if "SMO" in learner and "-M" in learner]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, loaded = tmp_path_factory.mktemp("problems"), {}
    for problem in problems_for("rules.ZeroR"):
        train, test = write_files(folder, *problem)
        train = mlc.load(train)
        loaded[problem] = train, mlc.load(test, like=train.schema)
    return loaded


def build(learner):
    return method_from_words(words_of(learner))


def differences(files, learner):
    found = {}
    for problem in problems_for(learner):
        train, test = files[problem]
        found[problem] = np.abs(
            build(learner).fit(train).predict_proba(test).ravel() - WEKA[learner, *problem]
        )
    return found


@pytest.mark.parametrize(
    "learner", [learner for learner in LEARNERS if learner not in CALIBRATED + PRUNED_ON_ROWS + EAGER]
)
def test_scores_are_wekas(files, learner):
    for problem, apart in differences(files, learner).items():
        assert apart.max() <= 1e-4 + 5e-5, problem  # the record is rounded to four decimals


def test_hoeffding_trees_that_split_on_a_dozen_rows_are_mostly_wekas(files):
    """On so few rows, splits are often equally good. One other choice changes all that follows."""
    differing = [apart.max() > 1.5e-4 for learner in EAGER for apart in differences(files, learner).values()]
    assert (sum(differing), len(differing)) == (6, 42)


@pytest.mark.parametrize("learner", UPDATED)
def test_updates_are_wekas(files, learner):
    for kind, classes in problems_for(learner):
        train, test = files[kind, classes]
        setup = Setup(
            np.array([len(column.values) for column in train.X.columns]), train.targets, classes=classes
        )
        model = build(learner.removesuffix(" UPDATED")).online(setup)
        weights = np.ones(len(train)) if train.weights is None else train.weights
        turns = Turns.of(train.X.values, train.Y, weights).with_classes(train.Y[:, 0], classes)
        for part in np.split(np.arange(len(train)), [FIRST_ROWS]):
            model.advance(turns.take(part))
        scores = model.advance(Turns.scoring(test.X.values).with_classes(np.zeros(len(test)), classes))
        assert np.abs(scores[:, classes == 2 :].ravel() - WEKA[learner, kind, classes]).max() <= 1.5e-4, kind


@pytest.mark.parametrize("learner", PRUNED_ON_ROWS)
def test_reptrees_are_wekas_but_for_ties(files, learner):
    """Gaps give fractional weights, and the rounding of Weka's sums then settles equal errors or gains."""
    differing = {problem for problem, apart in differences(files, learner).items() if apart.max() > 1.5e-4}
    assert {kind for kind, _ in differing - {("odd", 2)}} <= {"gaps", "weighted"}
    assert len(differing) <= (4 if "Bagging" in learner else 1)


@pytest.mark.parametrize("learner", CALIBRATED)
def test_smos_probabilities_are_close_to_wekas(files, learner):
    """Weka's solver sometimes stops short of the optimum, which the next test finds."""
    assert np.concatenate(list(differences(files, learner).values())).mean() <= 0.01


@pytest.mark.parametrize("kind", ["mixed", "odd", "counts"])
@pytest.mark.parametrize(
    ("kernel", "function"),
    [
        ("PolyKernel -E 1", lambda dot, left, right: dot),
        ("PolyKernel -E 2 -L", lambda dot, left, right: (dot + 1) ** 2),
        ("RBFKernel -G 0.2", lambda dot, left, right: np.exp(-0.2 * (left + right - 2 * dot))),
        ("NormalizedPolyKernel -E 3", lambda dot, left, right: (dot / np.sqrt(left * right + 1e-30)) ** 3),
    ],
)
def test_smos_probabilities_are_those_of_the_optimum(files, kind, kernel, function):
    train, test = files[kind, 2]

    def binarised(data):
        raw = data.X.values
        columns = zip((raw.toarray() if kind == "counts" else raw).T, KINDS[kind][0], strict=True)
        return np.hstack([x[:, None] == np.arange(size) if size > 2 else x[:, None] for x, size in columns])

    def gram(rows):
        return function(rows @ X.T, (rows**2).sum(axis=1)[:, None], (X**2).sum(axis=1))

    X, y = binarised(train), train.Y[:, 0]
    low, span = X.min(axis=0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), np.inf)
    X, asked = (X - low) / span, (binarised(test) - low) / span
    machine = SVC(kernel="precomputed", tol=1e-9).fit(gram(X), y)
    curve = LogisticRegression(C=1e9, tol=1e-10).fit(machine.decision_function(gram(X))[:, None], y)
    expected = curve.predict_proba(machine.decision_function(gram(asked))[:, None])[:, 1:]
    np.testing.assert_allclose(
        build(KERNEL(kernel) + " -M").fit(train).predict_proba(test), expected, atol=5e-3
    )


def test_a_forest_differs_from_wekas_by_chance_alone(files):
    """A tree's score has a variance of at most 1/4, and each forest is the mean of 400."""
    for problem, apart in differences(files, FOREST).items():
        assert np.sqrt((apart**2).mean()) <= np.sqrt(2 / 4 / 400), problem


def test_ibks_ranges_and_ties_carry_over_from_block_to_block(files, monkeypatch):
    monkeypatch.setattr(ibk, "CELLS_AT_ONCE", 50)
    assert max(apart.max() for apart in differences(files, "lazy.IBk -K 4 -I").values()) <= 1e-3


def test_logistics_solver_for_large_problems_is_wekas_too(files, monkeypatch):
    monkeypatch.setattr(logistic, "MOST_COEFFICIENTS", 0)
    assert max(apart.max() for apart in differences(files, "functions.Logistic -R 2").values()) <= 1e-3


def test_logistic_converges_on_separable_classes(caplog):
    data = synthetic.classes(rows=40, count=8, features=20)
    assert (build("functions.Logistic").fit(data.X, data.Y).predict_proba(data.X).max(axis=1) > 0.9999).all()
    assert "short of its optimum" not in caplog.text


def test_sgd_takes_a_weight_as_so_many_copies():
    data, learner = synthetic.labels(), "functions.SGD -F 1 -E 20"
    weighted = build(learner).fit(data.X, data.Y, sample_weight=data.weights)
    copied = build(learner).fit(data.X.repeat(data.weights, axis=0), data.Y.repeat(data.weights, axis=0))
    np.testing.assert_allclose(weighted.predict_proba(data.test), copied.predict_proba(data.test), atol=1e-9)


def test_smo_with_a_class_that_no_row_has_is_saved(files, tmp_path):
    train, test = files["mixed", 4]
    mlc.save_model(build("functions.SMO").fit(train), tmp_path / "smo.mlc")
    scores = mlc.load_model(tmp_path / "smo.mlc").predict_proba(test)
    np.testing.assert_allclose(scores.ravel(), WEKA["functions.SMO -C 1", "mixed", 4], atol=1e-4)


def test_kernel_densities_do_not_favour_a_label_that_no_row_has():
    """Each constant column has the precision 0.01, which raises only the density of a class with rows."""
    X = np.zeros((9, 3))
    scores = build("bayes.NaiveBayes -K").fit(X, np.zeros((9, 2))).predict_proba(X)
    np.testing.assert_allclose(scores, 1 / (1 + 10 * 100**3))
