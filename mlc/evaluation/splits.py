"""Which rows train and which test."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mlc.core.parameters import is_number, whole
from mlc.data import Dataset
from mlc.errors import MlcError
from mlc.evaluation.java_random import JavaRandom
from mlc.evaluation.stratification import strata, stratified_parts

DEFAULT_PERCENTAGE = 60


@dataclass(frozen=True)
class Protocol:
    """Cross-validation, a test file, or else a split. The fields are `mlc run`'s flags."""

    folds: int | None = None
    split_percentage: float | None = None
    split_number: int | None = None
    test_file: bool = False
    randomize: bool = False
    seed: int = 0
    stratify: bool = False
    repeats: int = 1

    def __post_init__(self) -> None:
        ways: dict[str, object] = {"-x": self.folds, "-T": self.test_file or None}
        ways |= {"--split-percentage": self.split_percentage, "--split-number": self.split_number}
        if len(given := [flag for flag, value in ways.items() if value is not None]) > 1:
            raise MlcError(f"{given[0]} and {given[1]} both say which rows are tested. Give one.")
        for flag, value, least in (("-x", self.folds, 2), ("--split-number", self.split_number, 1)):
            if value is not None and not whole(least).accepts(value):
                raise MlcError(f"{flag} must be {whole(least).text}, not {value!r}.")
        if not whole(1).accepts(self.repeats):
            raise MlcError(f"--repeats must be {whole(1).text}, not {self.repeats!r}.")
        if not whole(-(2**63)).accepts(self.seed) or self.seed >= 2**63:
            raise MlcError(f"--seed must be a whole number of at most 18 digits, not {self.seed!r}.")
        if (share := self.split_percentage) is not None and not (is_number(share) and 0 < share < 100):
            raise MlcError(f"--split-percentage must be above 0 and below 100, not {share!r}.")
        if self.stratify and self.test_file:
            raise MlcError("--stratify balances a split, but -T gives the test rows already. Give one.")

    @property
    def shuffles(self) -> bool:
        return self.randomize or self.stratify or self.repeats > 1

    def to_dict(self) -> dict[str, Any]:
        kind = "test-file" if self.test_file else "cross-validation" if self.folds else "split"
        described = {"kind": kind, **asdict(self), "randomize": self.shuffles}
        if kind == "split" and self.split_number is None and self.split_percentage is None:
            described["split_percentage"] = DEFAULT_PERCENTAGE
        return {key: value for key, value in described.items() if key != "test_file"}

    def training_rows(self, rows: int) -> int:
        """Of a split. As in MEKA, the default share is rounded down and a given one to the nearest row."""
        if self.split_percentage is not None:
            return math.floor(rows * self.split_percentage / 100 + 0.5)
        return self.split_number or rows * DEFAULT_PERCENTAGE // 100


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers. With a test file, `test` is None. `seed` is the one for this repeat's methods."""

    repeat: int
    fold: int
    seed: int
    train: np.ndarray
    test: np.ndarray | None

    def parts(self, data: Dataset, test: Dataset | None = None) -> tuple[Dataset, Dataset]:
        in_order = len(self.train) == len(data) and (np.diff(self.train) == 1).all()
        tested = data.take(self.test) if self.test is not None else test
        assert tested is not None
        return data if in_order else data.take(self.train), tested


def make_splits(data: Dataset, protocol: Protocol) -> list[Split]:
    splits = []
    for repeat in range(protocol.repeats):
        seed = protocol.seed + repeat
        order = (
            np.array(JavaRandom(seed).permutation(len(data))) if protocol.shuffles else np.arange(len(data))
        )
        if protocol.test_file:
            splits.append(Split(repeat, 0, seed, order, None))
            continue
        parts = _parts(data, order, protocol)
        for fold, part in enumerate(range(protocol.folds) if protocol.folds else [1]):
            splits.append(Split(repeat, fold, seed, order[parts != part], order[parts == part]))
    return splits


def _parts(data: Dataset, order: np.ndarray, protocol: Protocol) -> np.ndarray:
    """For each row of `order`: its fold or, in a split, 0 to train and 1 to test."""
    sizes = _sizes(data, protocol)
    if data.X.groups is None and not protocol.stratify:
        return np.repeat(np.arange(len(sizes)), sizes)
    units = np.arange(len(order))
    if data.X.groups is not None:
        _, first, codes = np.unique(data.X.groups[order], return_index=True, return_inverse=True)
        units = first.argsort().argsort()[codes]
        if len(first) < len(sizes):
            need = f"{len(sizes)} folds need" if protocol.folds else "a split needs"
            raise MlcError(f"--group: {need} at least {len(sizes)} groups, but {data.name} has {len(first)}.")
    if protocol.stratify:
        return stratified_parts(strata(data.truth[order].values, data.targets), units, sizes)[units]
    unit_sizes = np.bincount(units)
    if not protocol.folds:
        last_trained = np.abs(np.cumsum(unit_sizes)[:-1] - sizes[0]).argmin()
        return (units > last_trained).astype(int)
    filled, folds = np.zeros(len(sizes), int), []
    for size in unit_sizes:
        folds.append(filled.argmin())
        filled[folds[-1]] += size
    return np.array(folds)[units]


def _sizes(data: Dataset, protocol: Protocol) -> np.ndarray:
    rows = len(data)
    if folds := protocol.folds:
        if folds > rows:
            raise MlcError(f"-x {folds} asks for more folds than the {rows} rows of {data.name}. Give fewer.")
        return rows // folds + (np.arange(folds) < rows % folds)
    trained = protocol.training_rows(rows)
    if not 0 < trained < rows:
        raise MlcError(
            f"The split trains on {trained} rows, and {data.name} has {rows}: that leaves none to "
            f"{'test' if trained else 'train'} on. Change --split-number or --split-percentage, or give -T."
        )
    return np.array([trained, rows - trained])
