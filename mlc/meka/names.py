"""From a Java class's name to the class that stands for it. Nothing is imported until a name is used."""

import difflib
import importlib
import re

from mlc.errors import MlcError
from mlc.meka.options import JavaClass

_LABEL, _TARGET, _WEKA = "meka.classifiers.multilabel.", "meka.classifiers.multitarget.", "weka.classifiers."
_TUTORIAL = re.compile(r"weka\.classifiers?\.(?=multi(label|target)\.)", re.IGNORECASE)
DUMB = "DumbClassifier"


def _entries(package: str, module: str, names: str) -> dict[str, str]:
    return {package + name: f"mlc.meka.{module}.{name.rpartition('.')[2]}" for name in names.split()}


# Where a short name fits several, the first is meant.
CLASSES = {
    **_entries(_LABEL, "classes.binary", "BR BRq RT FW MajorityLabelset meta.MBR"),
    **_entries(_LABEL, "classes.chains", "CC CCq PCC MCC CT BCC CDN"),
    **_entries(_LABEL, "classes.powersets", "LC PS PSt RAkEL RAkELd"),
    **_entries(_LABEL, "classes.mulan", "MULAN"),
    **_entries(
        _LABEL + "meta.", "classes.meta", "EnsembleML BaggingML BaggingMLdup RandomSubspaceML SubsetMapper"
    ),
    **_entries(_TARGET, "classes.binary", "CR"),
    _TARGET + "CC": "mlc.meka.classes.chains.TargetCC",
    _TARGET + "BCC": "mlc.meka.classes.chains.TargetBCC",
    **_entries(_TARGET, "classes.chains", "CCp"),
    **_entries(_TARGET, "classes.powersets", "NSR"),
    **_entries(_TARGET + "meta.", "classes.meta", "EnsembleMT BaggingMT"),
    **_entries(_WEKA + "multilabel.", "classes.binary", DUMB),
    **_entries(_WEKA + "trees.", "weka.trees", "J48 RandomForest RandomTree DecisionStump"),
    **_entries(_WEKA + "bayes.", "weka.bayes", "NaiveBayes NaiveBayesMultinomial"),
    **_entries(_WEKA + "functions.", "weka.smo", "SMO"),
    **_entries(_WEKA + "functions.", "weka.logistic", "Logistic"),
    **_entries(_WEKA + "functions.", "weka.sgd", "SGD"),
    **_entries(_WEKA + "lazy.", "weka.ibk", "IBk"),
    **_entries(_WEKA + "rules.", "weka.zero_r", "ZeroR"),
}

# For what is not supported, by the last part of its name: the nearest class that is, or a sentence.
_NEAREST = {
    "EM CM": f"It learns from unlabelled rows. Its base, {_LABEL}CC, runs on the labelled ones.",
    "FilteredClassifier": "Filters are not supported: filter the files first, and run its -W on them.",
    "MultiSearch CVParameterSelection GridSearch": "mlc run -W 'tune(...)' searches parameters.",
    "CDT": _LABEL + "CDN",
    "PMCC": _LABEL + "MCC",
    "HASEL": _LABEL + "RAkELd",
    "SCC": _TARGET + "NSR",
    "BPNN DBPNN DeepML": _LABEL + "MULAN -S BPMLL",
    "HOMER": _LABEL + "MULAN -S HOMER.BalancedClustering.3.BinaryRelevance",
    "PLST MLCBMaD Maniac": _LABEL + "BR",
    "REPTree": _WEKA + "trees.J48 -- -R",
    "SimpleCart PART JRip LMT HoeffdingTree": _WEKA + "trees.J48",
    "OneR": _WEKA + "trees.DecisionStump",
    "LibSVM LibLINEAR": _WEKA + "functions.SMO",
    "SimpleLogistic": _WEKA + "functions.Logistic",
    "BayesNet": _WEKA + "bayes.NaiveBayes",
    "IB1 KStar LWL": _WEKA + "lazy.IBk",
    "Bagging RandomCommittee": _WEKA + "trees.RandomForest",
    "MultilayerPerceptron": "mlc run -W 'br(mlp)' trains a network.",
    "AdaBoostM1 LogitBoost": "mlc run -W 'br(boost)' boosts trees.",
}


def is_tutorial_name(name: str) -> bool:
    """Whether it is a name of 2013, when MEKA's classes lay in Weka's package."""
    return bool(_TUTORIAL.match(name)) or name.rpartition(".")[2].lower() == DUMB.lower()


def class_for(name: str, multi_target: bool = False) -> type[JavaClass]:
    """By its full name or the end of it, in any letter case. `multi_target` says which CC is meant."""
    wanted = _TUTORIAL.sub("meka.classifiers.", name).lower().replace("weka.classifier.", _WEKA).lstrip(".")
    wanted = DUMB.lower() if wanted.endswith("." + DUMB.lower()) else wanted
    fitting = [known for known in CLASSES if f".{known}".lower().endswith(f".{wanted}")]
    if not fitting:
        raise MlcError(
            f"The class {name} is not supported. {_instead(name)} The classes are listed in docs/meka.md."
        )
    module, _, attribute = CLASSES[fitting[-1 if multi_target else 0]].rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def _instead(name: str) -> str:
    last = name.rpartition(".")[2]
    by_last = {known.rpartition(".")[2]: known for known in reversed(CLASSES)}
    if name.isidentifier() and name.islower():
        return "mlc's own methods and learners go in mlc run -W."
    if ".filters." in name:
        return _NEAREST["FilteredClassifier"]
    if ".gui." in name or ".experiment." in name:
        return "mlc experiment runs data sets against methods."
    if (batch := last.partition("Updateable")[0]) != last and batch in by_last:
        return f"It learns incrementally; {by_last[batch]} learns from all the rows at once."
    for names, nearest in _NEAREST.items():
        if last.lower() in names.lower().split():
            return nearest if nearest.endswith(".") else f"The nearest is {nearest}."
    if close := difflib.get_close_matches(last, by_last, n=1, cutoff=0.5):
        return f"Did you mean {by_last[close[0]]}?"
    return f"A start is {_LABEL}BR -W {_WEKA}trees.J48."
