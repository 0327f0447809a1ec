"""Every registered method and learner, at a size that keeps the common tests quick."""

from dataclasses import fields

import pytest

from mlc.registry.entries import ENTRIES, class_named

IGNORE_THE_FEATURES = ("dumb", "majority_labelset", "majority")

_SMALLER = {
    "rfpct": {"n_estimators": 5},
    "forest": {"n_estimators": 5},
    "extratrees": {"n_estimators": 5},
    "auto": {"effort": 0.05},
    "cdn": {"sweeps": 20, "collect": 15},
    "bpmll": {"epochs": 20},
    "boost": {"max_iter": 5, "learning_rate": 0.5, "min_samples_leaf": 5},
    "mlp": {"hidden_layer_sizes": 8, "max_iter": 20, "learning_rate_init": 0.2},
}

for_everything = pytest.mark.parametrize("name", ENTRIES)
quietly = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def parameters_of(name):
    return {declared.name: declared for declared in fields(class_named(name))}


def quick(name, **options):
    is_ensemble = {"n", "sample"} <= set(parameters_of(name))
    return class_named(name)(**_SMALLER.get(name, {"n": 3} if is_ensemble else {}) | options)
