"""The scikit-learn script that users would write for GoEmotions: `python text_baseline.py FOLDER`.

Word and character n-grams and a linear SVM. The dev rows choose one threshold for micro F1, and one for each
label for macro F1.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC


def read(path: Path) -> tuple[list[str], list[list[str]]]:
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n")]
    return [row[0] for row in rows], [row[1].split(",") for row in rows]


def best_cut(truth: np.ndarray, margins: np.ndarray) -> float:
    precision, recall, cuts = precision_recall_curve(truth.ravel(), margins.ravel())
    return cuts[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]


def main(folder: Path) -> None:
    train, dev, test = (read(folder / f"{name}.tsv") for name in ("train", "dev", "test"))
    labels = MultiLabelBinarizer().fit(train[1])
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), OneVsRestClassifier(LinearSVC(C=0.1)))
    model.fit(train[0], labels.transform(train[1]))
    held_out = labels.transform(dev[1]), model.decision_function(dev[0])
    each_label = [best_cut(*pair) for pair in zip(held_out[0].T, held_out[1].T, strict=True)]
    truth, margins = labels.transform(test[1]), model.decision_function(test[0])
    cuts = {"micro": best_cut(*held_out), "macro": np.array(each_label)}
    print(
        json.dumps({f"f1_{kind}": f1_score(truth, margins >= at, average=kind) for kind, at in cuts.items()})
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
