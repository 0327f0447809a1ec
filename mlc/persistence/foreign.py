"""scikit-learn's objects and users' own, through skops."""

import io
import warnings
import zipfile
from collections.abc import Iterable
from functools import cache
from typing import Any

from mlc.errors import MlcError
from mlc.persistence.archive import check_size
from mlc.persistence.classes import CLASSES, dotted_name

# What scikit-learn's estimators hold beyond the types that skops allows by itself.
SCIKIT_PARTS = frozenset(
    {
        "sklearn.tree._tree.Tree",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    }
)


def dump_foreign(objects: list[Any]) -> bytes:
    import skops.io

    try:
        return skops.io.dumps(objects)
    except MemoryError:
        raise
    except Exception as error:
        names = ", ".join(sorted({dotted_name(type(each)) for each in objects}))
        raise MlcError(
            f"Cannot save {names} without pickle: {type(error).__name__}: {error}. Keep its state in arrays, "
            "numbers, text, lists, and dicts keyed by text or whole numbers."
        ) from error


def types_in(content: bytes, file_name: str) -> set[str]:
    """The types in a skops file that skops does not allow by itself. Imports none of them."""
    import skops.io

    with zipfile.ZipFile(io.BytesIO(content)) as inner:
        check_size(inner, file_name)
    return set(skops.io.get_untrusted_types(data=content))


def beyond_fixed_list(names: Iterable[str]) -> set[str]:
    names = set(names) - SCIKIT_PARTS - set(CLASSES.values())
    return names - _scikit_estimators() if any(name.startswith("sklearn.") for name in names) else names


def load_foreign(content: bytes, allowed: Iterable[str]) -> list[Any]:
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    with warnings.catch_warnings():
        # It would come once per tree; `load_model` says it once.
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return skops.io.loads(content, trusted=sorted(allowed))


@cache
def _scikit_estimators() -> frozenset[str]:
    from sklearn.utils import all_estimators

    return frozenset(dotted_name(kind) for _, kind in all_estimators())
