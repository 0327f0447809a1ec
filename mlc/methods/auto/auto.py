"""One word for a tuned blend of strong methods."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from mlc import clock
from mlc.core import Estimator, Problem, param
from mlc.core.folds import units_of
from mlc.core.parameters import NONE, POSITIVE
from mlc.errors import notify
from mlc.features import Prepared
from mlc.features.targets import MULTILABEL
from mlc.measures import Measure, measure_one
from mlc.measures.table import ROW_RANKS
from mlc.methods.auto.blend import Blend
from mlc.methods.auto.candidates import Candidate, Member, Setting
from mlc.methods.auto.rules import Cut, DecisionRule, rule_for
from mlc.methods.auto.search import Validation, coordinate_search, sample_of
from mlc.methods.auto.tabular import candidates_for
from mlc.methods.meta.goals import MEASURE_NAME, find_goal
from mlc.parallel import blocks, each

# The work at effort 1: the search's sample, its held-out rows and settings per candidate; the blend's rows.
SEARCH_ROWS, SEARCH_LABELS, SEARCH_HELD_OUT, TRIALS = 5000, 64, 900, 12
BLEND_HELD_OUT = 2500
CELLS_AT_ONCE = 2**20


class Auto(Estimator):
    """Tunes kernel, linear and tree models on the training rows, and blends them on out-of-fold scores.

    Its scores are calibrated probabilities, and its own rule turns them into the labels that suit `measure`.
    The blend is stacked generalisation (Wolpert 1992); the rules follow Dembczynski et al. 2012.
    """

    default_threshold: ClassVar[str] = "own"

    measure: str = param("f1_micro", MEASURE_NAME, "what to optimise")
    effort: float = param(1.0, POSITIVE, "scales the settings tried, the rows held out and the trees grown")
    time_limit: float | None = param(
        None, NONE | POSITIVE, "seconds after which no more is tried; a result then need not repeat"
    )

    def check(self) -> None:
        super().check()
        find_goal(self.name, self.measure, MULTILABEL)

    def _learn(self, problem: Problem) -> None:
        problem, goal = problem.complete(self.name), find_goal(self.name, self.measure)
        self.constants_, self.labels_ = problem.averages(), np.flatnonzero(problem.varying)
        self.members_: list[Member] = []
        self.blend_: Blend | None = None
        self.rule_: DecisionRule = Cut(np.array([0.5]))
        self.parts_: list[dict[str, Any]] = []
        if len(self.labels_) and units_of(problem).any():
            self._learn_varying(problem.labels(self.labels_).rows(slice(None)), goal)

    def _learn_varying(self, problem: Problem, goal: Measure) -> None:
        deadline = clock.now() + (self.time_limit or np.inf)

        def is_late() -> bool:
            return clock.now() > deadline

        tuned = self._tuned(problem, goal, is_late)
        validation = Validation(problem, max(self.effort * BLEND_HELD_OUT, 50))
        scores: list[np.ndarray] = []
        for candidate, setting in tuned:
            if not scores or not is_late():
                scores.append(validation.scores(candidate, setting, final=False))
        if is_late():
            notify("auto reached its time limit and tried no more, so another run may choose otherwise.")
        margins = [candidate.gives_margins for candidate, _ in tuned[: len(scores)]]
        truth, weights = validation.truth, validation.weights
        del validation
        blend, probabilities = Blend.fit(scores, margins, truth, weights, problem.averages(), problem.rng())
        kept = [tuned[place] for place in blend.needed]
        self.members_ = [candidate.train(setting, problem, final=True) for candidate, setting in kept]
        self.blend_, self.rule_ = blend, rule_for(goal, problem.Y, truth, probabilities)
        weights = blend.weights[blend.needed]
        self.parts_ = [
            {"model": candidate.name, "weight": float(weight / weights.sum()), "setting": setting}
            for (candidate, setting), weight in zip(kept, weights, strict=True)
        ]

    def _tuned(
        self, problem: Problem, goal: Measure, is_late: Callable[[], bool]
    ) -> list[tuple[Candidate, Setting]]:
        sample = sample_of(
            problem, max(int(self.effort * SEARCH_ROWS), 200), max(int(self.effort * SEARCH_LABELS), 8)
        )
        validation = Validation(sample, max(self.effort * SEARCH_HELD_OUT, 50))
        # These need no threshold and no calibration, and vary less than the measures that they stand for.
        key = "average_precision" if goal.basis == ROW_RANKS else "auprc_micro"

        def tune(candidate: Candidate) -> tuple[Candidate, Setting]:
            def score(setting: Setting) -> float:
                return measure_one(
                    key, sample.targets, validation.truth, None, validation.scores(candidate, setting)
                )

            return candidate, coordinate_search(
                candidate, score, int(self.effort * TRIALS) * bool(validation.folds), is_late
            )

        return each(tune, candidates_for(problem, self.effort))

    def scores(self, X: Prepared) -> np.ndarray:
        scores, blend = np.tile(self.constants_, (len(X), 1)), self.blend_

        def fill(rows: slice) -> None:
            assert blend is not None
            part = X.take(rows)
            scores[rows, self.labels_] = blend.probabilities(
                [member.scores(part) for member in self.members_], len(part)
            )

        each(fill, self._blocks(X) if blend else [])
        return scores

    def decide(self, X: Prepared) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(X)
        predictions = self.targets_.decide(scores)
        for rows in self._blocks(X) if self.blend_ else []:
            predictions[rows, self.labels_] = self.rule_.decide(scores[rows, self.labels_])
        return scores, predictions

    def chosen(self) -> list[dict[str, Any]]:
        def described(part: dict[str, Any]) -> str:
            values = ", ".join(f"{name}={value}" for name, value in part["setting"].items())
            return f"{part['weight']:.2f} {part['model']}({values})"

        dependence = self.blend_ is not None and self.blend_.dependence is not None
        lines = [described(part) for part in sorted(self.parts_, key=lambda part: -part["weight"])]
        lines = (lines or ["label frequencies"]) + ["label dependence"] * dependence + [f"rule: {self.rule_}"]
        details = {"members": self.parts_, "label_dependence": dependence, "rule": str(self.rule_)}
        return [
            {
                "by": self.name,
                "summary": "; ".join(lines),
                "parts": lines,
                "measure": find_goal(self.name, self.measure).key,
                **details,
            }
        ]

    def _blocks(self, X: Prepared) -> list[slice]:
        return blocks(len(X), min(CELLS_AT_ONCE // len(self.constants_), 2048))
