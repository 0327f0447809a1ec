"""The steps of a pipeline, one a file."""

from mlc.registry import register

_STEPS = {
    "tfidf": "mlc.steps.tfidf.Tfidf",
    "scale": "mlc.steps.scale.Scale",
}

register("step", _STEPS)
