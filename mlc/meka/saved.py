"""The names under which model files hold this package's classes. A name is for ever; a path may change."""

from mlc.meka.names import CLASSES

_FITTED_PARTS = {
    "base": "Verdicts",
    "bayes": "Likelihoods MultinomialModel NaiveBayesModel",
    "calibration": "Coupled Curves",
    "ibk": "IBkModel Reference",
    "kernels": "NormalisedPolynomial Pearson",
    "scaling": "RawLinear Scaled Scaling",
    "smo": "AbsentClassVotes",
}

SAVED_CLASSES = CLASSES | {
    f"weka.{name}": f"mlc.meka.weka.{module}.{name}"
    for module, names in _FITTED_PARTS.items()
    for name in names.split()
}
