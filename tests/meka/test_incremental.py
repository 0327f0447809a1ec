"""The incremental classes, beyond the recorded scores that test_reference_more.py compares."""

import re

import numpy as np
import pytest

import mlc
from tests.meka.weka.problems import write_files

BAYES = "-W", "NaiveBayesUpdateable"
RANKING = "One error", "Rank loss", "Avg precision", "AUPRC (macro averaged)", "AUROC (macro averaged)"
MULTI_TARGET = "meka.classifiers.multitarget."


@pytest.fixture
def rows(tmp_path):
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((90, 5)) < 0.5)
    data = mlc.Dataset.from_arrays(X, 1 * (X[:, :3] + rng.normal(0, 0.4, (90, 3)) > 0.5))
    for name, part in (("all", slice(90)), ("first", slice(50)), ("rest", slice(50, 90))):
        mlc.data.save(data.take(np.arange(90)[part]), tmp_path / f"{name}.arff")
    return tmp_path


@pytest.mark.parametrize(
    ("recorded", "words"),
    [
        ("default", ["-t", "Music.arff", "-supervision", 0]),
        ("x200", ["-t", "Music.arff", "-x", 200, *BAYES]),
        ("verbosity1", ["-t", "Music.arff", "-x", 200, "-verbosity", 1, "-supervision", 0, *BAYES]),
        ("verbosity5", ["-t", "Music-test.arff", "-x", 45, "-verbosity", 5, *BAYES]),
        ("testfile", ["-t", "Music-train.arff", "-T", "Music-test.arff", "-x", 100, *BAYES]),
    ],
)
def test_the_layout_is_mekas(meka, printed, reference, recorded, words):
    """MEKA's -supervision 1 is our 0, and its 0.4 our 1. Rounding settles the ranks of scores next to 1."""

    def steady(text):
        return re.sub(
            rf"(?m)^((Test|Build|Total) time|Supervision|{'|'.join(map(re.escape, RANKING))}) .*$",
            r"\1",
            text,
        )

    expected = (reference / "more" / "output" / f"incremental-{recorded}.txt").read_text()
    found = meka("incremental.BRUpdateable", *words)
    assert steady(found.out) == steady(expected)
    for name in set(RANKING) & set(found.rows):
        assert found[name] == pytest.approx(printed(expected, "")[name], abs=0.0101), name


@pytest.mark.parametrize(
    "line",
    [
        "BRUpdateable -W SGD -- -E 5",
        "CCUpdateable -W HoeffdingTree -- -G 10 -H 1",
        "PSUpdateable -I 60 -support 3 -N 2",
        "RTUpdateable",
        "MajorityLabelsetUpdateable",
        "meta.BaggingMLUpdateable -I 2 -W CCUpdateable -- -W NaiveBayesUpdateable",
    ],
)
def test_a_saved_model_goes_on(meka, rows, line):
    name, *options = f"incremental.{line}".split()
    common = "-verbosity", 12, "-x", 20
    whole = meka(name, "-t", rows / "all.arff", *common, *options)
    first = meka(name, "-t", rows / "first.arff", "-d", rows / "model.mlc", *common, *options)
    rest = meka(name, "-t", rows / "rest.arff", "-l", rows / "model.mlc", *common)
    np.testing.assert_array_equal(np.vstack([first.scores, rest.scores]), whole.scores)


def test_supervision_is_the_share_of_labelled_rows(meka, rows):
    words = "-t", rows / "all.arff", "-x", 10, "-d", rows / "model.mlc", "-supervision", 0.25, *BAYES
    assert "25% of the rows after the first 10 are learnt" in meka("incremental.BRUpdateable", *words).err
    assert mlc.load_model(rows / "model.mlc").model_.models[0].model.sizes[0, 0].sum() == 10 + 20


def test_without_later_labels_each_is_its_batch_class(meka, rows, tmp_path):
    several = write_files(tmp_path, "gaps", 4)[0]
    for path, ours, batch, seed in (
        (rows / "all.arff", "incremental.CCUpdateable", "CC", ("-S", 3)),
        (several, MULTI_TARGET + "incremental.CRUpdateable", MULTI_TARGET + "CR", ()),
    ):
        common = "-t", path, "-verbosity", 9, *seed
        found = meka(ours, *common, "-x", 40, "-supervision", 0, *BAYES)
        expected = meka(batch, *common, "-split-number", 40, "-W", "NaiveBayes")
        np.testing.assert_array_equal(found.scores, expected.scores)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("BRUpdateable -W J48", "HoeffdingTree, NaiveBayesUpdateable and SGD do"),
        ("BRUpdateable -R", "file's order"),
        ("BRUpdateable -x 90", "Lower -x"),
        ("BRUpdateable -supervision 2", "from 0 to 1"),
        ("RTUpdateable -W SGD", "two classes"),
        ("meta.BaggingMLUpdateable -W BR", "incremental too"),
    ],
)
def test_refusals(cli, rows, line, message):
    name, *words = line.split()
    done = cli(f"meka.classifiers.multilabel.incremental.{name}", "-t", rows / "all.arff", *words)
    assert done.status == 2 and message in done.err
