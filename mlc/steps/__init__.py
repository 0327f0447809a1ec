"""The steps of a pipeline, one a file."""

from mlc.registry import register

_STEPS = {
    "tfidf": "mlc.steps.tfidf.Tfidf",
    "reweight": "mlc.steps.reweight.Reweight",
    "embed": "mlc.steps.embed.Embed",
    "union": "mlc.steps.union.Union",
    "scale": "mlc.steps.scale.Scale",
    "select": "mlc.steps.select.Select",
    "svd": "mlc.steps.svd.SVD",
    "oversample": "mlc.steps.oversample.Oversample",
    "mlsmote": "mlc.steps.mlsmote.MLSMOTE",
    "name_rows": "mlc.steps.name_rows.NameRows",
    "sample": "mlc.steps.sample.Sample",
    "flip": "mlc.steps.flip.Flip",
    "hide": "mlc.steps.hide.Hide",
}

register("step", _STEPS)
