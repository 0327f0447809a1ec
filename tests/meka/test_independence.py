"""MEKA's classes use the engine's machinery, but nothing of mlc's own methods reaches them by inheritance."""

import pytest

from mlc.meka.names import CLASSES, class_for


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_has_one_line_of_bases_and_overrides_nothing_private(name):
    kind = class_for(name)
    line = [base for base in kind.__mro__ if base.__module__.startswith("mlc.")]
    assert all(base.__module__.startswith(("mlc.meka.", "mlc.core.")) for base in line)
    for base in line:
        assert len(base.__bases__) == 1 or base.__name__ in ("WekaLearner", "Estimator")
        private = {key for key, value in vars(base).items() if callable(value) and key[0] == "_" != key[1]}
        assert [key for key in private - {"_learn"} if hasattr(super(base, kind), key)] == []
