"""Test, then train, as a river user would write it: a model for each label. It uses nothing of mlc.

python benchmarks/stream_baseline.py LEARNER FILE LABELS dense|sparse
"""

import json
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
from baseline import read
from river.linear_model import LogisticRegression
from river.tree import HoeffdingTreeClassifier
from sklearn.metrics import f1_score

WARM = 100
LEARNERS = {"sgd": LogisticRegression, "hoeffding": HoeffdingTreeClassifier}


def as_dict(X: Any, row: int) -> dict[int, float]:
    if isinstance(X, np.ndarray):
        return dict(enumerate(X[row].tolist()))
    cells = slice(X.indptr[row], X.indptr[row + 1])
    return dict(zip(X.indices[cells].tolist(), X.data[cells].tolist(), strict=True))


def main(learner: str, path: str, labels: str, storage: str) -> None:
    X, Y = read(path, SimpleNamespace(labels=int(labels), sparse=storage == "sparse"))
    models, predicted = [LEARNERS[learner]() for _ in range(Y.shape[1])], np.zeros_like(Y)
    for row, truth in enumerate((Y == 1).tolist()):
        x = as_dict(X, row)
        if row >= WARM:
            predicted[row] = [model.predict_proba_one(x).get(True, 0) >= 0.5 for model in models]
        for model, has_label in zip(models, truth, strict=True):
            model.learn_one(x, has_label)
    print(json.dumps({"f1_micro": f1_score(Y[WARM:], predicted[WARM:], average="micro")}))


if __name__ == "__main__":
    main(*sys.argv[1:])
