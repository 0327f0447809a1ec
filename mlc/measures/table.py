"""Every measure: its key, its printed name, its direction and what it applies to."""

from dataclasses import dataclass

from mlc.errors import MlcError, suggest
from mlc.features.targets import MULTICLASS, MULTILABEL, MULTITARGET, REGRESSION, TASKS


@dataclass(frozen=True)
class Measure:
    """`higher_is_better` is None for a figure that only describes. `basis` says what it is computed from."""

    key: str
    label: str
    higher_is_better: bool | None
    tasks: tuple[str, ...]
    basis: str

    @property
    def sign(self) -> int:
        """Times a value, this gives a figure to maximise."""
        return 1 if self.higher_is_better else -1


def _measure(key: str, better: bool | None, basis: str, *tasks: str, label: str = "") -> Measure:
    return Measure(key, label or key.capitalize(), better, tasks or (MULTILABEL,), basis)


_ALL = [
    _measure("accuracy", True, "predictions", MULTILABEL, MULTICLASS),
    _measure("hamming_score", True, "predictions", MULTITARGET, label="H_score"),
    _measure("hamming_loss", False, "predictions", MULTILABEL, MULTITARGET, label="H_loss"),
    _measure("zero_one_loss", False, "predictions", MULTILABEL, MULTITARGET, label="ZeroOne_loss"),
    _measure("exact_match", True, "predictions", MULTILABEL, MULTITARGET),
    _measure("precision_micro", True, "predictions"),
    _measure("recall_micro", True, "predictions"),
    _measure("f1_micro", True, "predictions"),
    _measure("precision_macro", True, "predictions"),
    _measure("recall_macro", True, "predictions"),
    _measure("f1_macro", True, "predictions", MULTILABEL, MULTICLASS),
    _measure("precision_example", True, "predictions"),
    _measure("recall_example", True, "predictions"),
    _measure("f1_example", True, "predictions"),
    _measure("log_loss", False, "probabilities", MULTILABEL, MULTICLASS),
    _measure("ranking_loss", False, "row ranks"),
    _measure("one_error", False, "row ranks"),
    _measure("coverage", False, "row ranks"),
    _measure("average_precision", True, "row ranks"),
    _measure("auroc_macro", True, "label ranks", label="AUROC_macro"),
    _measure("auprc_macro", True, "label ranks", label="AUPRC_macro"),
    _measure("auroc_micro", True, "cell ranks", label="AUROC_micro"),
    _measure("auprc_micro", True, "cell ranks", label="AUPRC_micro"),
    *(_measure(f"precision_at_{k}", True, "row ranks") for k in (1, 3, 5)),
    *(_measure(f"ndcg_at_{k}", True, "row ranks", label=f"nDCG_at_{k}") for k in (3, 5)),
    _measure("rmse", False, "predictions", REGRESSION, label="RMSE"),
    _measure("mae", False, "predictions", REGRESSION, label="MAE"),
    _measure("r2", True, "predictions", REGRESSION),
    _measure("arrmse", False, "predictions", REGRESSION, label="aRRMSE"),
    *(_measure(f"lcard_{of}", None, "counts", label=f"LCard_{of}") for of in ("train", "pred", "real")),
    *(_measure(f"{stage}_time", False, "clock", *TASKS) for stage in ("build", "test", "total")),
]
MEASURES = {measure.key: measure for measure in _ALL}
_SPELLINGS = {name.lower(): measure for measure in _ALL for name in (measure.key, measure.label)}


def measures_of(task: str) -> list[Measure]:
    return [measure for measure in _ALL if task in measure.tasks]


def find_measure(name: str, task: str | None = None) -> Measure:
    """By key or printed name, in any letter case."""
    known = [measure.key for measure in (measures_of(task) if task else _ALL)]
    measure = _SPELLINGS.get(name.strip().lower().replace("-", "_").replace(" ", "_"))
    if measure is None:
        raise MlcError(f"Unknown measure {name!r}.{suggest(name, known)} There are: {', '.join(known)}.")
    if measure.key not in known:
        raise MlcError(f"{measure.key} is no measure of the task {task}, which has: {', '.join(known)}.")
    return measure
