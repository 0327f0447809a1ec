"""Adds to the kept model files, until every class that a model may hold is in one of them.

python -m tests.persistence.keep          # adds what is missing, and changes no kept file
python -m tests.persistence.keep --anew   # only while the format has not been released
"""

import json
import logging
import shutil
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import mlc
from mlc.methods.auto.rules import BestPrefix
from mlc.persistence.archive import FORMAT, STATE
from tests.persistence import specimens

EXPECTED = "expected.jsonl"


def parts_of(path):
    """Each class in a model file, with each attribute that is saved of it."""
    objects = json.loads(zipfile.Path(path, STATE).read_bytes())["objects"]
    instances = [entry["instance"] for entry in objects if "instance" in entry]
    return {(each["name"], attribute) for each in instances for attribute in ["", *each["state"]]}


def outcome(model):
    scores, labels = model.decide(model.prepare(specimens.new_rows(model)))
    return {
        "scores": scores.astype(float).round(8).tolist(),
        "labels": labels.astype(float).round(8).tolist(),
    }


def candidates():
    for threshold in ("oof", "scut", "top:2"):
        model = mlc.train("br", specimens.training_rows("text"), threshold=threshold)
        yield f"threshold-{threshold.partition(':')[0]}", model, True
    model = specimens.fitted("auto-f1", "multilabel")
    model.method_.rule_ = BestPrefix()  # on so few rows, auto itself prefers a threshold
    yield "auto-prefix", model, True
    # Nested methods come first, and a learner alone before it is under br: they hold the most.
    for name in reversed(specimens.NAMES):
        short = name.replace("classifiers.", "").replace("multilabel.", "")
        for kind in sorted(specimens.kinds_for(name), key=lambda kind: kind != "multiclass"):
            # br stands for every task; of the others, only what holds something new is kept.
            yield f"{short}-{kind}", specimens.fitted(name, kind), name == "br"


def main(anew):
    logging.disable()
    warnings.simplefilter("ignore")
    folder = specimens.FORMATS / str(FORMAT)
    if anew:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    kept = set().union(*map(parts_of, folder.glob("*.mlc")))
    with tempfile.TemporaryDirectory() as scratch, open(folder / EXPECTED, "a") as expected:
        draft = Path(scratch) / "draft.mlc"
        for name, model, is_wanted in candidates():
            mlc.save_model(model, draft)
            path, parts = folder / f"{name}.mlc", parts_of(draft)
            if not path.exists() and (is_wanted or parts - kept):
                shutil.copy(draft, path)
                print(json.dumps({"file": path.name} | outcome(model), separators=(",", ":")), file=expected)
                print(path)
                kept |= parts


if __name__ == "__main__":
    main(anew="--anew" in sys.argv)
