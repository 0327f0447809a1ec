"""Writing a model file."""

import json
import zipfile
from pathlib import Path
from typing import Any

from mlc.core import Estimator
from mlc.errors import MlcError, notify
from mlc.files import PathLike, replacing
from mlc.limits import MODEL_SIZE
from mlc.persistence import archive, foreign
from mlc.persistence.manifest import describe_model
from mlc.persistence.packing import Packer
from mlc.thresholds import Thresholded


def save_model(model: Estimator, path: PathLike) -> None:
    """Write a fitted model, whole or not at all."""
    _check_model(model)
    packer = Packer({})
    packer.pack(model)
    content = foreign.dump_foreign(packer.foreign) if packer.foreign else b""
    outside = packer.outside_types | (foreign.types_in(content, str(path)) if content else set())
    manifest = describe_model(model, sorted(foreign.beyond_fixed_list(outside)))
    with replacing(path) as draft:
        size = _write(draft, manifest, packer, content)
    if size > MODEL_SIZE.value:
        notify(f"{path} unpacks to {size:,.0f} MB. To load it, set {MODEL_SIZE.variable} above that.")


def _check_model(model: Any) -> None:
    if not isinstance(model, Estimator):
        raise MlcError(
            f"save_model takes a fitted mlc model and then a path, not a {type(model).__name__} first. "
            "mlc.train(method, data) makes one, of a scikit-learn estimator too."
        )
    if not model.__sklearn_is_fitted__():
        raise MlcError(f"{model.describe()} is not fitted yet. Call fit or mlc.train first.")
    if isinstance(model, Thresholded) and model.strategy_.looks_at_batch:
        raise MlcError(
            f"Under the threshold {model.strategy_}, a row's labels depend on the rows around it, so this "
            f"model cannot be saved. Fit it with mlc.train, or with threshold='oof:{model.strategy_}'."
        )


def _write(path: Path, manifest: dict[str, Any], packer: Packer, foreign_content: bytes) -> float:
    """Entries carry no date, so the same model gives the same bytes."""
    state = {"outside_types": sorted(packer.outside_types), "objects": packer.objects}
    entries = {
        archive.MANIFEST: _readable(manifest).encode("utf-8", "backslashreplace"),
        archive.STATE: json.dumps(state, allow_nan=False, separators=(",", ":")).encode(),
    } | ({archive.FOREIGN: foreign_content} if foreign_content else {})
    with open(path, "wb") as raw, zipfile.ZipFile(raw, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in entries.items():
            with file.open(name, "w", force_zip64=len(content) > 2**30) as entry:
                entry.write(content)
        with file.open(archive.ARRAYS, "w", force_zip64=True) as entry:
            packer.arrays.write(entry)
        return archive.unpacked_mb(file)


def _readable(manifest: dict[str, Any]) -> str:
    """JSON with a line per key and per attribute."""
    text = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def entry(key: str, value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return f"  {text(key)}: [\n" + ",\n".join(f"    {text(item)}" for item in value) + "\n  ]"
        return f"  {text(key)}: {text(value)}"

    return "{\n" + ",\n".join(entry(key, value) for key, value in manifest.items()) + "\n}\n"
