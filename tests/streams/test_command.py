import json
import subprocess
import sys

import numpy as np
import pytest

import mlc
from tests.streams.rows import scores_in, table, written

FLAGS = "--labels", "a,b,c", "--text", "note"


@pytest.fixture
def rows(tmp_path):
    return written(tmp_path / "rows.csv", table())


def test_the_predictions_score_as_the_stream_did_and_the_model_serves_other_commands(cli, rows, tmp_path):
    out, model = tmp_path / "out.csv", tmp_path / "model.mlc"
    words = "--window", 50, "--predictions", out, "-d", model, "--plot", tmp_path, "--plot-format", "svg"
    done = cli("stream", "-t", rows, *FLAGS, *words, "--format", "json")
    found, scored = done.json, cli("score", "--predictions", out, "--format", "json").json
    assert (found["method"], found["dataset"]["N"], len(found["windows"])) == ("br(sgd)", 300, 4)
    assert found["dataset"]["sha256"] == mlc.load(rows, labels="a,b,c", text="note").sha256
    for key, figures in scored["measures"].items():
        assert figures["mean"] in (None, pytest.approx(found["measures"][key]["mean"])), key
    assert "Rows 250-299: Accuracy" in done.err and "Micro F1" in (tmp_path / "over-time.svg").read_text()
    assert cli("run", "-l", model, "-T", rows, "--format", "json").json["measures"]["f1_micro"]["mean"] > 0.8
    assert cli("predict", "-l", model, "-T", rows).out.count("\n") == 301
    resumed = cli("stream", "-l", model, "-d", model, "-t", rows, "-W", "sgd")
    assert "going on after 300 rows" in resumed.out and mlc.read_manifest(model)["data"]["N"] == 600
    assert "Leave out -W" in cli("stream", "-l", model, "-t", rows, "-W", "nb").err


@pytest.mark.parametrize("suffix", ["arff", "csv", "jsonl", "libsvm", "parquet"])
def test_every_format_gives_the_same_scores(cli, tmp_path, suffix):
    X = np.random.default_rng(0).normal(size=(150, 3)).round(2)
    data = mlc.Dataset.from_arrays(X, 1 * (X[:, :2] > 0))
    mlc.stream("sgd", data, predictions=tmp_path / "expected.csv")
    mlc.data.save(data, path := tmp_path / f"rows.{suffix}")
    labels = () if suffix in ("arff", "libsvm") else ("--labels", ",".join(data.labels))
    done = cli("stream", "-t", path, *labels, "--predictions", tmp_path / "out.csv")
    assert done.status == 0, done.err
    np.testing.assert_allclose(scores_in(tmp_path / "out.csv"), scores_in(tmp_path / "expected.csv"))


def test_the_first_rows_may_end_inside_a_cell_or_follow_a_count_line(cli, tmp_path):
    lines = table(150)
    lines[100][3] = 'oak\nand "elm"\nand fir'
    assert (
        cli("stream", "-t", written(tmp_path / "cell.csv", lines), *FLAGS, "--format", "json").json[
            "dataset"
        ]["N"]
        == 150
    )
    (path := tmp_path / "rows.xmc").write_text("150 9 4\n" + "0 1:1\n" * 140 + "3 8:1\n" * 10)
    sizes = cli("stream", "-t", path, "--format", "json").json["dataset"]
    assert (sizes["N"], sizes["D"], sizes["L"]) == (150, 9, 4)


def test_a_row_from_a_pipe_is_answered_before_the_next_is_sent():
    header = "@relation 'r: -C 1'\n@attribute y {0,1}\n@attribute x {0,1}\n@data\n1,1\n0,0\n"
    words = [
        sys.executable,
        "-m",
        "mlc",
        "stream",
        "-t",
        "-",
        "-W",
        "nb",
        "--warm",
        "2",
        "--predictions",
        "-",
    ]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        process.stdin.write(header + "?,1\n")
        assert process.stdout.readline().startswith("row,")
        assert float(process.stdout.readline().split(",")[-1]) == pytest.approx(2 / 3)
        process.stdin.write("0,0\n")
        assert float(process.stdout.readline().split(",")[-1]) == pytest.approx(1 / 3)
    assert process.returncode == 0


def test_a_bad_row_leaves_the_last_checkpoint(cli, tmp_path):
    X = np.random.default_rng(0).random((250, 2))

    def parts():
        yield mlc.Dataset.from_arrays(X, 1 * (X > 0.5))
        raise mlc.MlcError("a bad row")

    with pytest.raises(mlc.MlcError, match="a bad row"):
        mlc.stream("nb", parts(), save=tmp_path / "model.mlc", save_every=120)
    assert mlc.read_manifest(tmp_path / "model.mlc")["data"]["N"] == 240


def test_json_lines_hold_a_late_label(cli, tmp_path):
    rows = written(tmp_path / "rows.csv", [["x", "tags"], *[[0, "old"]] * 110, *[[1, "new"]] * 30])
    cli("stream", "-t", rows, "--label-list", "tags", "-W", "nb", "--predictions", tmp_path / "out.jsonl")
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [records[row]["labels"] for row in (0, 10, -1)] == [["old"], ["old"], ["new"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "-W mlknn",
            "mlknn cannot learn row by row. These methods can: majority_labelset, br, cc, ps, cw, bagging",
        ),
        ("-W bagging(cc(svm))", "over these learners: nb, sgd, hoeffding"),
        ("-W br(weka.classifiers.functions.SGD)", "use nb or sgd"),
        ("-W pcc", "pcc cannot learn row by row"),
        ("-W sklearn.svm.SVC", "SVC cannot learn row by row"),
        ("-W ps(river.linear_model.LogisticRegression)", "only two classes"),
        ("-W br(sgd(rate=0))", "rate must be"),
        ("-W cc(order=(0,1))", "order"),
        ("--threshold pcut1", "Give a number"),
        ("--threshold top:4", "more labels than the 3"),
        ("--supervision 1.5", "from 0 to 1"),
        ("--window 0", "from 1 up"),
        ("--delay -1", "from 0 up"),
        ("--warm 300", "No row was tested"),
        ("--save-every 5", "Give -d"),
        ("--task multitarget", "yes or no"),
    ],
)
def test_refusals(cli, rows, words, message):
    done = cli("stream", "-t", rows, *FLAGS, *words.split())
    assert done.status == 2 and message in done.err, done.err


def test_a_model_of_a_batch_does_not_go_on(cli, rows, tmp_path):
    cli("train", "-t", rows, *FLAGS, "-W", "sgd", "--threshold", "0.5", "-d", tmp_path / "model.mlc")
    assert "cannot go on learning" in cli("stream", "-t", rows, "-l", tmp_path / "model.mlc").err
