"""A label-tree library with its defaults, from XMC files to each test row's five best labels.

PEERS_PYTHON benchmarks/label_trees.py omikuji|napkinxc|pecos FOLDER

The libraries need an environment of their own, which the Makefile makes. The last line of the output is JSON.
"""

import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.datasets import load_svmlight_file

Trained = tuple[list[list[int]], Callable[[str], Any]]


def read_xmc(path: Path) -> tuple[Any, Any]:
    with path.open("rb") as file:
        rows, features, labels = map(int, file.readline().split())
        X, lists = load_svmlight_file(file, n_features=features, dtype="f4", multilabel=True, zero_based=True)
    columns = np.array([label for row in lists for label in row], np.int32)
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    Y = scipy.sparse.csr_matrix((np.ones(len(columns), "f4"), columns, starts), (rows, labels))
    return scipy.sparse.csr_matrix((X.data, X.indices.astype("i4"), X.indptr.astype("i4")), X.shape), Y


def omikuji(train: Path, X: Any, _: str) -> Trained:
    from omikuji import Model

    model = Model.train_on_data(str(train), Model.default_hyper_param())
    rows = zip(np.split(X.indices, X.indptr[1:-1]), np.split(X.data, X.indptr[1:-1]), strict=True)
    best = (model.predict(list(zip(*row, strict=True)), top_k=5) for row in rows)
    return [[label for label, _ in found] for found in best], model.save


def napkinxc(train: Path, X: Any, folder: str) -> Trained:
    from napkinxc.models import PLT

    model = PLT(folder, threads=len(os.sched_getaffinity(0)), seed=0)  # it saves as it trains
    model.fit_on_file(str(train))
    return model.predict(X, top_k=5), lambda folder: None


def pecos(train: Path, X: Any, _: str) -> Trained:
    from pecos.xmc import Indexer, LabelEmbeddingFactory
    from pecos.xmc.xlinear.model import XLinearModel

    rows, Y = read_xmc(train)
    clusters = Indexer.gen(LabelEmbeddingFactory.create(Y, rows, method="pifa"))
    model = XLinearModel.train(rows, Y, C=clusters)
    scores = model.predict(X, only_topk=5)
    lines = zip(*(np.split(part, scores.indptr[1:-1]) for part in (scores.indices, scores.data)), strict=True)
    return [labels[np.argsort(-values)].tolist() for labels, values in lines], model.save


def main(peer: str, folder: Path) -> None:
    X, Y = read_xmc(folder / "test.xmc")
    with tempfile.TemporaryDirectory() as saved:
        best, save = {"omikuji": omikuji, "napkinxc": napkinxc, "pecos": pecos}[peer](
            folder / "train.xmc", X, saved
        )
        truth = [set(row) for row in np.split(Y.indices, Y.indptr[1:-1])]
        figures = {
            f"precision_at_{k}": np.mean(
                [len(true & set(row[:k])) / k for true, row in zip(truth, best, strict=True)]
            )
            for k in (1, 5)
        }
        # Saving is no part of the race, so the peak is read before it and its time is taken off.
        figures["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        start = time.perf_counter()
        save(saved)
        figures["saving_seconds"] = time.perf_counter() - start
        figures["model_megabytes"] = sum(path.stat().st_size for path in Path(saved).rglob("*")) / 2**20
    print("\n" + json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
