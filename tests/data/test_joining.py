"""Several files as one data set, and flags that rename a model's columns."""

import numpy as np
import pytest

from mlc import MlcError, load

A = "x,y,size,hue,code\n1,0,1.5,red,1\n0,1,2.5,blue,2\n"
B = "code,Hue,size,y,x\nmore,green,,true,false\n1,red,4,false,true\nmore,red,4,false,true\n"
WHOLE = A + "0,1,,green,more\n1,0,4,red,1\n1,0,4,red,more\n"


@pytest.mark.parametrize("flags", [{"L": 2}, {"labels": "x,y"}])
def test_joined_files_are_as_one(flags, file, read):
    joined, whole = load([file(A, "a.csv"), file(B, "b.csv")], **flags), read(WHOLE, "whole.csv", **flags)
    assert (joined.name, joined.X.columns, joined.labels) == ("a+b", whole.X.columns, whole.labels)
    np.testing.assert_array_equal(joined.X.values, whole.X.values)
    np.testing.assert_array_equal(joined.Y, whole.Y)
    np.testing.assert_array_equal(load(list(joined.files), like=whole).X.values, whole.X.values)


@pytest.mark.parametrize("flags", [{"L": 2}, {"labels": "x,y,z"}])
def test_a_label_column_that_a_file_lacks_is_missing(flags, file, cells):
    sparse = "@relation r\n@attribute y {1,0}\n@attribute z {0,1}\n@attribute f real\n@data\n{1 1,2 7}\n"
    data = load([file("x,y,f\n1,0,5\n", "a.csv"), file(sparse, "b.arff")], **flags)
    assert cells(data) == {"f": [5, 7], "x": ["1", None], "y": ["0", "1"], "z": [None, "1"]}


def test_lists_and_libsvm_name_all_that_applies(file):
    lists = load([file("f,tags\n1,b\n", "a.csv"), file("tags,f\na|c,2\n", "b.csv")], label_list="tags")
    assert (lists.labels, lists.Y.tolist()) == (["a", "b", "c"], [[0, 1, 0], [1, 0, 1]])
    numbered = load([file("1 2:5\n", "a.libsvm"), file("0,2 0:1 3:2\n", "b.libsvm")])
    assert (np.asarray(numbered.X).tolist(), numbered.Y.tolist()) == (
        [[0, 0, 5, 0], [1, 0, 0, 2]],
        lists.Y.tolist(),
    )


@pytest.mark.parametrize(
    ("other", "message"),
    [("x,g\n1,2\n", "lacks 'g'"), ("x,f\n1,high\n", "'f' is numeric in .*a.csv, but nominal")],
)
def test_what_cannot_be_joined_is_named(other, message, file):
    with pytest.raises(MlcError, match=message):
        load([file("x,f\n1,2.5\n", "a.csv"), file(other, "b.csv")], L=1)


def test_commands_join_training_files_and_refuse_other_repeats(file, cli, tmp_path):
    a, b = file(A, "a.csv"), file(B, "b.csv")
    both = ["-t", a, "-t", b, "-L", 2, "--threshold", 0.5]
    assert cli("run", *both, "--format", "json").json["dataset"]["N"] == 5
    model = tmp_path / "m.mlc"
    assert "5 rows" in cli("train", *both, "-d", model).out
    for words in (["run", *both, "-T", a, "--test", b], ["predict", "-l", model, "-T", a, "-T", b]):
        assert "-T is given twice" in cli(*words).err


def test_a_study_joins_a_list_of_training_files(file, cli):
    file(A, "a.csv"), file(B, "b.csv")
    config = file(
        '[experiment]\nmethods = ["br"]\nfolds = 5\n[[datasets]]\ntrain = ["a.csv", "b.csv"]\nL = 2\n',
        "s.toml",
    )
    store = config.with_suffix(".sqlite")
    assert cli("experiment", config, "--store", store, "-j", 1).status == 0
    assert "a+b" in cli("compare", store).out


def test_predict_takes_other_names_for_the_text_and_the_id(file, cli, tmp_path):
    train = file("key,body,x\n" + "a,good day,1\nb,bad night,0\n" * 3, "train.csv")
    flags = ["--id", "key", "--text", "body", "-L", 1, "--threshold", 0.5]
    model = tmp_path / "m.mlc"
    assert cli("train", "-t", train, *flags, "-d", model).status == 0
    new = file("ref,key,body,note\nr1,k1,bad night,good day\n", "new.csv")
    out = cli("predict", "-l", model, "-T", new, "--text", "note", "--id", "ref").out
    assert out.startswith("row,ref,labels,") and "\n0,r1,x," in out
    assert "no column 'notes'" in cli("predict", "-l", model, "-T", new, "--text", "notes").err
    assert "1 text column" in cli("predict", "-l", model, "-T", new, "--text", "note,ref").err
