"""Our objects inside foreign ones, such as `logistic()` in a scikit-learn pipeline.

skops names a class by its path and restores its state as it was. So that ours may move and change there too,
each is written as a `Stored`, and becomes the real object after the migration.
"""

import io
import json
import zipfile
from importlib import resources
from typing import Any

from mlc.persistence.migrations import Stored

_SCHEMA = "schema.json"


def paths_of_format_1() -> dict[str, str]:
    """That format left them under their paths. This gives each path's stable name."""
    return json.loads(resources.files(__package__).joinpath("format1_paths.json").read_bytes())


def under_stable_names(content: bytes, names: dict[str, str]) -> bytes:
    """A skops file in which each object of a class in `names`, by its path, is a `Stored`."""

    def replaced(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("__module__") == "_loss" and node["__class__"].startswith("Cy"):
            return node | {"__module__": "sklearn._loss._loss"}  # scikit-learn 1.6 gives half of the name
        name = names.get(f"{node.get('__module__')}.{node.get('__class__')}")
        if name is None or node.get("__loader__") != "ObjectNode":
            return node
        arguments = [_node(str, "JsonNode", json.dumps(name)), node["content"]]
        return node | _node(Stored, "ConstructorFromReduceNode", _node(tuple, "TupleNode", arguments))

    with zipfile.ZipFile(io.BytesIO(content)) as source:
        if b'"mlc.' not in (schema := source.read(_SCHEMA)) and b'"_loss"' not in schema:
            return content
        with zipfile.ZipFile(changed := io.BytesIO(), "w") as target:
            target.writestr(_SCHEMA, json.dumps(json.loads(schema, object_hook=replaced)))
            for entry in source.infolist():
                if entry.filename != _SCHEMA:
                    target.writestr(entry, source.read(entry))
    return changed.getvalue()


def _node(kind: type, loader: str, content: Any) -> dict[str, Any]:
    return {
        "__class__": kind.__name__,
        "__module__": kind.__module__,
        "__loader__": loader,
        "content": content,
    }
