"""Every name, with the module and class behind it. Nothing is imported until a name is used."""

import importlib
from functools import cache
from typing import Any

LEARNERS = {
    "logistic": "mlc.learners.logistic.Logistic",
    "svm": "mlc.learners.svm.learner.SVM",
    "nb": "mlc.learners.nb.NaiveBayes",
    "knn": "mlc.learners.knn.KNN",
    "tree": "mlc.learners.scikit.Tree",
    "forest": "mlc.learners.scikit.Forest",
    "extratrees": "mlc.learners.scikit.ExtraTrees",
    "boost": "mlc.learners.scikit.Boost",
    "mlp": "mlc.learners.scikit.MLP",
    "ridge": "mlc.learners.ridge.Ridge",
    "j48": "mlc.learners.trees.j48.J48",
    "majority": "mlc.learners.majority.Majority",
    "ovr": "mlc.learners.reductions.OneVsRest",
    "ovo": "mlc.learners.reductions.OneVsOne",
}
TRANSFORMATIONS = {
    "dumb": "mlc.methods.transform.dumb.Dumb",
    "majority_labelset": "mlc.methods.transform.majority_labelset.MajorityLabelset",
    "br": "mlc.methods.transform.br.BinaryRelevance",
    "brq": "mlc.methods.transform.quick.QuickRelevance",
    "stack": "mlc.methods.transform.stack.Stacking",
    "cc": "mlc.methods.transform.cc.ClassifierChain",
    "pcc": "mlc.methods.transform.pcc.ProbabilisticChain",
    "ccq": "mlc.methods.transform.quick.QuickChain",
    "mcc": "mlc.methods.transform.mcc.MonteCarloChain",
    "ct": "mlc.methods.transform.ct.ClassifierTrellis",
    "bcc": "mlc.methods.transform.bcc.BayesianChain",
    "cdn": "mlc.methods.transform.cdn.DependencyNetwork",
    "lp": "mlc.methods.transform.lp.LabelPowerset",
    "ps": "mlc.methods.transform.ps.PrunedSets",
    "nsr": "mlc.methods.transform.nsr.NearestSetReplacement",
    "rakel": "mlc.methods.transform.rakel.RAkEL",
    "pw": "mlc.methods.transform.pw.Pairwise",
    "clr": "mlc.methods.transform.clr.CalibratedLabelRanking",
    "fw": "mlc.methods.transform.fw.FourClassPairwise",
    "cw": "mlc.methods.transform.cw.CopyWeight",
    "homer": "mlc.methods.transform.homer.HOMER",
}
ADAPTATIONS: dict[str, str] = {
    "mlknn": "mlc.methods.adapt.mlknn.MLkNN",
    "mlc45": "mlc.methods.adapt.mlc45.MLC45",
    "rfpct": "mlc.methods.adapt.rfpct.RFPCT",
    "ranksvm": "mlc.methods.adapt.ranksvm.RankSVM",
    "bpmll": "mlc.methods.adapt.bpmll.BPMLL",
}
META_METHODS = {
    "ensemble": "mlc.methods.meta.ensemble.Ensemble",
    "bagging": "mlc.methods.meta.bagging.Bagging",
    "subspace": "mlc.methods.meta.subspace.Subspace",
    "vote": "mlc.methods.meta.vote.Vote",
    "nearest_labelset": "mlc.methods.meta.nearest_labelset.NearestLabelset",
    "ecc": "mlc.methods.meta.shorthands.ECC",
    "eps": "mlc.methods.meta.shorthands.EPS",
    "ebr": "mlc.methods.meta.shorthands.EBR",
    "tune": "mlc.methods.meta.tune.Tune",
    "auto": "mlc.methods.auto.auto.Auto",
}
ALIASES = {"lc": "lp"}

METHODS = TRANSFORMATIONS | ADAPTATIONS | META_METHODS
ENTRIES = METHODS | LEARNERS
_NAMES = {path: name for name, path in ENTRIES.items()}


@cache
def class_named(name: str) -> Any:
    module, _, attribute = ENTRIES[ALIASES.get(name, name)].rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def name_of(estimator_class: type) -> str:
    """The registered name, else the dotted one."""
    path = f"{estimator_class.__module__}.{estimator_class.__qualname__}"
    return _NAMES.get(path, path)
