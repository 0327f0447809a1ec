"""MEKA's classes and Weka's learners."""

from mlc.persistence.migrations import add_attribute, drop_attribute, rename_class, restructure


def _named(names: str) -> str:
    return " ".join(f"meka.classifiers.{name}" for name in names.split())


_CHAINS = _named(
    "multilabel.CC multilabel.CCq multilabel.PCC multilabel.MCC multilabel.CT multilabel.BCC "
    "multitarget.CC multitarget.BCC multitarget.CCp"
)
_ON_ALL_COLUMNS = _named(
    "multilabel.meta.EnsembleML multilabel.meta.BaggingML multilabel.meta.BaggingMLdup "
    "multitarget.meta.EnsembleMT multitarget.meta.BaggingMT"
)

CHANGES = [
    rename_class("weka.Walkovers", "weka.AbsentClassVotes"),
    rename_class("weka.Reference", "weka.TrainingRows"),
    rename_class("weka.Curves", "weka.Sigmoids"),
    add_attribute("weka.Likelihoods", "floors_density", False),
    drop_attribute(_CHAINS, "low_"),
    drop_attribute(_CHAINS, "span_"),
    drop_attribute(_named("multilabel.CDN"), "seed_"),
    restructure(_ON_ALL_COLUMNS, lambda old: old.state.setdefault("columns_", [None] * old.state["n"])),
]
