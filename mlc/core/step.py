"""Steps: what a pipeline does to rows before its method sees them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

from mlc.core.component import Component
from mlc.core.problem import Problem
from mlc.features import Features, Preparation, Prepared
from mlc.features.prepared import FeatureStore


class Transform(Protocol):
    """What a feature step returns: plain fitted state."""

    def transform(self, X: Prepared) -> Features: ...


class Step(Component):
    """Turns training rows into other training rows. Training leaves the step as it is.

    One that changes rows or labels writes `train`, and returns no stage: new rows pass it unchanged. One that
    changes features subclasses `FeatureStep`.
    """

    def train(self, problem: Problem) -> tuple[Stage | None, Problem]:
        """What to do to new rows, and the training rows as the next part gets them."""
        raise NotImplementedError


class FeatureStep(Step):
    """Turns features into other features. A subclass writes `fit_transform`.

    It may read `X.features`, the rows as they came with their texts, or `X.matrix`, the numbers that the
    default steps make of them. A step that uses no labels is fitted once on all of a fold's training rows,
    as the default steps are, and serves every candidate, inner fold and ensemble member.
    """

    @property
    def uses_labels(self) -> bool:
        return False

    def fit_transform(self, X: Prepared, problem: Problem | None) -> tuple[Transform, Features]:
        """The fitted step, and what it makes of X. Only a step that uses labels is given the `problem`."""
        raise NotImplementedError

    def train(self, problem: Problem) -> tuple[Stage | None, Problem]:
        X = problem.X
        if self.uses_labels:
            seeded = replace(problem, seed=problem.seed + (self.random_state or 0))
            stage, store = self._fit(X, seeded)
            return stage, replace(problem, X=replace(X, store=store, rows=None))

        def fit_on_all() -> Stage:
            stage, store = self._fit(Prepared(X.store), None)
            stage.store_for(X.store, known=store)
            return stage

        stage = X.store.memo.get(f"step {self.describe(full=True)}", fit_on_all)
        return stage, replace(problem, X=stage.apply(X))

    def _fit(self, X: Prepared, problem: Problem | None) -> tuple[Stage, FeatureStore]:
        transform, features = self.fit_transform(X, problem)
        preparation, prepared = Preparation.on_demand(features)
        return Stage(transform, preparation, is_shared=problem is None), prepared.store


@dataclass(eq=False)
class Stage:
    """A fitted feature step, and the default steps for what it leaves undone."""

    transform: Transform
    preparation: Preparation
    is_shared: bool

    def apply(self, X: Prepared) -> Prepared:
        if self.is_shared:
            return replace(X, store=self.store_for(X.store))
        return replace(X, store=self._transformed(X), rows=None)

    def store_for(self, store: FeatureStore, known: FeatureStore | None = None) -> FeatureStore:
        """All the store's rows transformed, once for all the models that hold this stage."""
        # The stage is kept with its result, so that no other can take over its id.
        return store.memo.get(
            f"stage {id(self)}",
            lambda: (self._transformed(Prepared(store)) if known is None else known, self),
        )[0]

    def _transformed(self, X: Prepared) -> FeatureStore:
        return self.preparation.apply(self.transform.transform(X)).store
