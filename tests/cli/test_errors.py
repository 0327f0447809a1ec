import pytest

PREDICTIONS = """row,key,true:a,true:b,true:c,score:a,score:b,score:c
0,k0,1,0,0,0.1,0.9,0.2
1,k1,1,0,?,0.3,0.7,0.99
2,k2,1,1,0,0.8,0.6,0.55
3,k3,0,0,1,0.1,0.1,0.9
"""
DATA = 'text,a,b,c\n"one\n\x1bline",1,0,0\ntwo words,1,0,?\nthree words,1,1,0\nfour words,0,0,1\n'


@pytest.fixture
def errors(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text(DATA)

    def run(*flags, text=PREDICTIONS):
        (tmp_path / "p.csv").write_text(text)
        return cli("errors", "--predictions", "p.csv", *flags)

    return run


def cells(records):
    return [(record["id"], record["label"], record["score"]) for record in records]


def test_the_most_confident_come_first(errors):
    found = errors("--format", "json").json
    assert cells(found["false_positives"]) == [("k0", "b", 0.9), ("k1", "b", 0.7), ("k2", "c", 0.55)]
    assert cells(found["false_negatives"]) == [("k0", "a", 0.1), ("k1", "a", 0.3)]
    assert found["confusions"] == [{"true": "a", "predicted": "b", "rows": 2, "share": pytest.approx(2 / 3)}]


def test_a_label_a_count_and_a_threshold_narrow_them(errors):
    found = errors("--format", "json", "--label", "B", "-n", 1).json
    assert (cells(found["false_positives"]), found["false_positive_count"]) == ([("k0", "b", 0.9)], 2)
    assert errors("--format", "json", "--threshold", "b=0.95").json["false_positive_count"] == 1


def test_the_data_gives_the_texts(errors):
    flags = "-t", "d.csv", "--text", "text", "--labels", "a,b,c"
    assert errors(*flags).out.splitlines()[3].endswith("one line")
    assert "not those of d" in errors(*flags, text=PREDICTIONS.replace("k3,0", "k3,1")).err


def test_classes_without_scores(errors):
    found = errors("--format", "json", text="true:pet,pred:pet\ncat,dog\ncat,cat\n?,dog\nfox,fox\n").json
    assert found["confusions"] == [{"true": "cat", "predicted": "dog", "rows": 1, "share": 0.5}]
    assert found["false_positive_count"] == 1


def test_layout_flags_describe_the_predictions(errors):
    odd = "a,b\nc,d\n" + PREDICTIONS.replace(",", "!")
    assert errors("--delimiter", "!", "--skip-rows", 2, text=odd).out == errors().out
