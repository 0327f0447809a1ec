"""The names that earlier releases had, each with its present one. Importing an old name gives the new object.

The table is consulted by an import hook, so that the modules themselves hold only today's names.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

MODULES = {
    "mlc.evaluation.runner": "mlc.workflows.evaluating",
    "mlc.learners.foreign": "mlc.core.foreign.learner",
    "mlc.learners.wrapped": "mlc.core.foreign.wrapped",
    "mlc.meka.saved": "mlc.meka.entries",
    "mlc.methods.auto.forest": "mlc.learners.trees.extra_trees",
    "mlc.methods.auto.growing": "mlc.learners.trees.extra_growing",
    "mlc.methods.foreign": "mlc.core.foreign.method",
    "mlc.persistence.labelling": "mlc.workflows.labelling",
    "mlc.persistence.training": "mlc.workflows.training",
    "mlc.registry.entries": "mlc.registry",
    "mlc.registry.listing": "mlc.core.listing",
    "mlc.registry.lookup": "mlc.core.lookup",
    "mlc.registry.notation": "mlc.core.notation",
    "mlc.report.predictions": "mlc.evaluation.predictions",
    "mlc.targets": "mlc.features.targets",
}
NAMES = {
    "mlc.data.dates.directives": "mlc.deprecated.directives",
    "mlc.data.arff.tokens.written": "mlc.deprecated.written",
    "mlc.measures.ranks.of_rows": "mlc.deprecated.of_rows",
    "mlc.measures.sets.of_predictions": "mlc.deprecated.of_predictions",
    "mlc.meka.classes.powersets.Pruning": "mlc.deprecated.Pruning",
    "mlc.meka.weka.trees.RandomTrees": "mlc.deprecated.RandomTrees",
    "mlc.learners.newton.minimise": "mlc.deprecated.minimise",
    "mlc.core.parameters.Rule": "mlc.core.parameters.Constraint",
    "mlc.core.recipe.alone": "mlc.core.recipe.seeded_globals",
    "mlc.core.recipe.blaming": "mlc.core.recipe.naming_errors",
    "mlc.data.arff.header.Header": "mlc.data.arff.header.ArffHeader",
    "mlc.data.catalog.Entry": "mlc.data.catalog.CatalogEntry",
    "mlc.data.libsvm.Rows": "mlc.data.libsvm.LibsvmRows",
    "mlc.data.output.layout.Layout": "mlc.data.output.layout.ColumnLayout",
    "mlc.data.output.layout.Spelling": "mlc.data.output.layout.CellFormat",
    "mlc.data.roles.Claim": "mlc.data.roles.LabelColumns",
    "mlc.data.tasks.label_truth": "mlc.data.tasks.parse_label",
    "mlc.data.values.look_alikes": "mlc.data.values.near_duplicates",
    "mlc.data.values.plain": "mlc.data.values.normalized",
    "mlc.data.values.shown": "mlc.data.values.value_text",
    "mlc.data.values.truth": "mlc.data.values.parse_boolean",
    "mlc.evaluation.scoring.Columns": "mlc.evaluation.predictions_columns.PredictionColumns",
    "mlc.experiments.baseline.Entry": "mlc.experiments.baseline.BaselineEntry",
    "mlc.experiments.store.Store": "mlc.experiments.store.ResultStore",
    "mlc.features.features.as_features": "mlc.data.arrays.as_features",
    "mlc.features.prepared.Store": "mlc.features.prepared.FeatureStore",
    "mlc.learners.foreign.Guarded": "mlc.core.foreign.learner.SeededModel",
    "mlc.learners.nb.Layout": "mlc.learners.nb.LikelihoodTerms",
    "mlc.learners.sparse_products.curved": "mlc.learners.sparse_products.hessian_times",
    "mlc.learners.trees.growing.Columns": "mlc.learners.trees.bundles.SplitColumns",
    "mlc.learners.trees.growing.Rows": "mlc.learners.trees.bundles.NodeRows",
    "mlc.learners.trees.growing.Rules": "mlc.learners.trees.bundles.SplitRules",
    "mlc.learners.trees.pruning.Targets": "mlc.learners.trees.bundles.Counters",
    "mlc.learners.trees.routing.Cells": "mlc.learners.trees.bundles.FeatureMatrix",
    "mlc.measures.measuring.cardinality": "mlc.measures.descriptive.cardinality",
    "mlc.measures.measuring.frequencies": "mlc.measures.descriptive.frequencies",
    "mlc.meka.classes.chains.CDN": "mlc.meka.classes.dependency_networks.CDN",
    "mlc.meka.classes.chains.label_dependence": "mlc.meka.dependence.marginal_dependence",
    "mlc.meka.weka.bayes.Cells": "mlc.meka.weka.bayes.DistinctValues",
    "mlc.meka.weka.bayes.Summands": "mlc.meka.weka.bayes.SufficientStatistics",
    "mlc.meka.weka.calibration.Curves": "mlc.meka.weka.calibration.Sigmoids",
    "mlc.meka.weka.ibk.Reference": "mlc.meka.weka.ibk.TrainingRows",
    "mlc.meka.weka.smo.Walkovers": "mlc.meka.weka.smo.AbsentClassVotes",
    "mlc.methods.auto.blend.Cells": "mlc.methods.auto.blend.CellSample",
    "mlc.methods.auto.candidates.KernelRidge": "mlc.methods.auto.tabular.KernelRidgeCandidate",
    "mlc.methods.auto.candidates.Logistic": "mlc.methods.auto.tabular.LogisticCandidate",
    "mlc.methods.auto.candidates.RandomTrees": "mlc.methods.auto.tabular.ForestCandidate",
    "mlc.methods.auto.candidates.candidates_for": "mlc.methods.auto.tabular.candidates_for",
    "mlc.methods.auto.forest.Forest": "mlc.learners.trees.extra_trees.ExtraTreesModel",
    "mlc.methods.auto.rules.Rule": "mlc.methods.auto.rules.DecisionRule",
    "mlc.methods.auto.search.climb": "mlc.methods.auto.search.coordinate_search",
    "mlc.methods.auto.views.variances": "mlc.learners.correlation.variances",
    "mlc.methods.transform.lp.Powerset": "mlc.methods.transform.lp.BasePowerset",
    "mlc.native.kernel.Kernel": "mlc.native.kernel.CompiledLoop",
    "mlc.native.kernel.host_machine": "mlc.native.machine.host_machine",
    "mlc.persistence.predict_file": "mlc.workflows.labelling.predict_file",
    "mlc.persistence.train": "mlc.workflows.training.train",
    "mlc.registry.parse_method": "mlc.core.notation.parse_method",
    "mlc.registry.parse_words": "mlc.core.notation.parse_words",
    "mlc.report.tables.escape_spreadsheet": "mlc.data.spreadsheet.escape_spreadsheet",
    "mlc.report.tables.unescape_spreadsheet": "mlc.data.spreadsheet.unescape_spreadsheet",
    "mlc.thresholds.cuts.between": "mlc.thresholds.cuts.midpoint",
    "mlc.thresholds.cuts.proportional": "mlc.thresholds.cuts.proportional_cut",
}

_CHANGED = {*MODULES, *(name.rpartition(".")[0] for name in NAMES)}


class OldNames:
    """Finds a module that was moved or lost a name, and gives it a `__getattr__` for the old names."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in _CHANGED:
            return None
        spec: Any = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = _Loader(spec.loader)
        return spec


class _Loader:
    def __init__(self, source: Any) -> None:
        self.source = source  # None for a module that is gone

    def __getattr__(self, name: str) -> Any:
        return getattr(self.source, name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        if self.source is not None:
            self.source.exec_module(module)
        _forward_old_names(module)


def _forward_old_names(module: ModuleType) -> None:
    prefix, scope = f"{module.__name__}.", vars(module)
    moved = {
        old.removeprefix(prefix): new for old, new in NAMES.items() if f"{old.rpartition('.')[0]}." == prefix
    }
    own, successor = scope.get("__getattr__"), MODULES.get(module.__name__)

    def old_name(name: str) -> Any:
        if name in moved:
            home, _, present = moved[name].rpartition(".")
            return getattr(importlib.import_module(home), present)
        if successor and not name.startswith("__"):
            return getattr(importlib.import_module(successor), name)
        if own:
            return own(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    scope["__getattr__"] = old_name
    if any(old.startswith(prefix) for old in MODULES):
        scope.setdefault("__path__", [])  # it was a package, and its old modules must still import
    if successor:
        scope["__all__"] = [name for name in dir(importlib.import_module(successor)) if name[0] != "_"]
    if "__all__" in scope:
        scope["__all__"] = [*scope["__all__"], *moved]


def install() -> None:
    sys.meta_path.insert(0, OldNames)
