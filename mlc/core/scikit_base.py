"""scikit-learn's `BaseEstimator` as a base class, without importing scikit-learn.

That import takes longer than most whole runs. So a stand-in holds the place, and the true base replaces it as
soon as anyone imports scikit-learn or asks for one of its methods. No code can see both classes at once.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MODULE = "sklearn.base"
_ROUTED = "fit partial_fit predict predict_proba predict_log_proba decision_function score transform"
_INHERITED = [
    *(f"set_{method}_request" for method in _ROUTED.split()),
    "get_metadata_routing",
    "__sklearn_clone__",
    "_get_metadata_request",
    "_get_param_names",
    "_repr_html_",
    "_repr_mimebundle_",
    "_validate_params",
]


class _Inherited:
    """An attribute that the true base provides."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if owner is _StandIn:
            return self
        base = importlib.import_module(_MODULE).BaseEstimator
        asked = owner if instance is None else instance
        # A subclass's override may have come here through super(), and must not be called again.
        return getattr(super(ScikitBase, asked) if hasattr(base, self.name) else asked, self.name)


_StandIn: Any = type("BaseEstimator", (), {name: _Inherited() for name in _INHERITED})


class ScikitBase(_StandIn):
    pass


def _adopt(base: type) -> None:
    ScikitBase.__bases__ = (base,)
    classes = [ScikitBase]
    for each in classes:
        super(ScikitBase, each).__init_subclass__()  # makes set_fit_request and its like
        classes += [subclass for subclass in each.__subclasses__() if subclass not in classes]


class _OnImport:
    """Finds scikit-learn's module as the other finders would, and adopts its class once it has run."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name != _MODULE:
            return None
        found = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not cls)
        spec: Any = next(filter(None, found), None)
        if spec is not None:
            run = spec.loader.exec_module

            def run_and_adopt(module: ModuleType) -> None:
                run(module)
                if module.__name__ == _MODULE:
                    _adopt(module.BaseEstimator)

            spec.loader.exec_module = run_and_adopt
        return spec


if _MODULE in sys.modules:
    _adopt(importlib.import_module(_MODULE).BaseEstimator)
else:
    sys.meta_path.insert(0, _OnImport)
