"""Adds to the kept model files, until every class and attribute that a model may hold is in one of them.

python -m tests.persistence.keep    # changes no kept file
"""

import json
import logging
import warnings

import mlc
from mlc.methods.auto.rules import BestPrefix
from mlc.persistence.archive import FORMAT
from mlc.persistence.classes import CLASSES
from mlc.persistence.packing import Packer
from tests.persistence import specimens

EXPECTED = "expected.jsonl"


def parts_of(model):
    """Each class in a model, with each attribute that is saved of it."""
    packer = Packer({})
    packer.pack(model)
    instances = [entry["instance"] for entry in packer.objects if "name" in entry.get("instance", ())]
    return {(each["name"], attribute) for each in instances for attribute in ["", *each["state"]]}


def outcome(model, rows=None):
    scores, labels = model.decide(model.prepare(specimens.new_rows(model, rows)))
    return {
        "scores": scores.astype(float).round(8).tolist(),
        "labels": labels.astype(float).round(8).tolist(),
    }


def candidates():
    yield "br-text", specimens.fitted("br", "text")
    for threshold in ("oof", "scut", "top:2"):
        model = mlc.train("br", specimens.training_rows("text"), threshold=threshold)
        yield f"threshold-{threshold.partition(':')[0]}", model
    model = specimens.fitted("auto-f1", "multilabel")
    model.method_.rule_ = BestPrefix()  # on so few rows, auto itself prefers a threshold
    yield "auto-prefix", model
    # Nested methods come first, and a learner alone before it is under br: they hold the most.
    for name in reversed(specimens.NAMES):
        short = name.replace("classifiers.", "").replace("multilabel.", "")
        for kind in sorted(specimens.kinds_for(name), key=lambda kind: kind != "multiclass"):
            yield f"{short}-{kind}", specimens.fitted(name, kind)


def main():
    """A format keeps its first candidate, and those that hold what no kept file does once it is migrated."""
    logging.disable()
    warnings.simplefilter("ignore")
    folder = specimens.FORMATS / str(FORMAT)
    folder.mkdir(exist_ok=True)
    kept = set().union(*(parts_of(mlc.load_model(path)) for path in specimens.FORMATS.glob("*/*.mlc")))
    with open(folder / EXPECTED, "a") as expected:
        for name, model in candidates():
            path, parts = folder / f"{name}.mlc", parts_of(model)
            if not path.exists() and (parts - kept or not any(folder.glob("*.mlc"))):
                mlc.save_model(model, path)
                print(json.dumps({"file": path.name} | outcome(model), separators=(",", ":")), file=expected)
                print(path)
                kept |= parts
    if missing := set(CLASSES) - {kind for kind, _ in kept}:
        raise SystemExit(f"No candidate holds {', '.join(sorted(missing))}. Add some, and run this again.")


if __name__ == "__main__":
    main()
