"""Made-up streams."""

import csv

import numpy as np

import mlc

WORDS = np.array(["ash", "birch", "cedar", "elm", "fir", "hazel", "oak", "pine"])
FLAGS = {"labels": ["a", "b", "c"], "text": "note"}
METHODS = [
    "br(sgd)",
    "cc(nb)",
    "ps(sgd, soft=True)",
    "cw(nb)",
    "bagging(cc(hoeffding(grace=20, tie=0.5)), n=2)",
]


def table(rows=300, seed=0):
    """Lines with a header: numbers of several sizes, gaps, a category, a text and three labels."""
    rng = np.random.default_rng(seed)
    lines = [["x", "big", "colour", "note", "a", "b", "c"]]
    for x, y in rng.normal(size=(rows, 2)).round(3):
        colour, words = rng.choice(["red", "green", "blue"]), rng.choice(WORDS, 3)
        labels = [x > 0, y > 0.3 or colour == "red", "oak" in words]
        lines.append(
            [x, "" if rng.random() < 0.1 else 1e4 * y + 7e5, colour, " ".join(words), *map(int, labels)]
        )
    return lines


def written(path, lines):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(lines)
    return path


def scores_in(path):
    with open(path) as file:
        rows = list(csv.DictReader(file))
    return np.array([[float(cell) for key, cell in row.items() if key.startswith("score:")] for row in rows])


def streamed(folder, method, data, **options):
    """The tested rows' scores, and the result. `data` may be a table's lines."""
    if isinstance(data, list):
        data, options = written(folder / "rows.csv", data), FLAGS | options
    result = mlc.stream(method, data, predictions=folder / "out.csv", **{"window": None} | options)
    return scores_in(folder / "out.csv"), result
