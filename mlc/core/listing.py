"""What `mlc methods` says of each name."""

import inspect
from dataclasses import Field, fields
from typing import Any

from mlc.core import Estimator
from mlc.core.describing import describe
from mlc.core.lookup import find_class, plugins
from mlc.registry import ALIASES, ENTRIES, KINDS

_SLOTS = {
    "learner": ("logistic", "a learner"),
    "method": ("br", "a method"),
    "methods": ("br, cc", "methods"),
}


def entry_names() -> list[str]:
    return [*ENTRIES, *(name for name in plugins() if name not in ENTRIES)]


def describe_entry(name: str) -> dict[str, Any]:
    name = name if "." in name else ALIASES.get(name.lower(), name.lower())
    entry: dict[str, Any] = {"name": name, "kind": next((k for k in KINDS if name in KINDS[k]), "plug-in")}
    # A broken plug-in is named when it is used, and must not hide the list.
    try:
        found = find_class(name)
    except ValueError as error:
        if name not in plugins():
            raise
        found = type(name, (), {"__doc__": str(error)})
    description = inspect.cleandoc(found.__doc__ or "")
    entry |= {"summary": " ".join(description.partition("\n\n")[0].split()), "description": description}
    if issubclass(found, Estimator):
        parameters = [_parameter(each) for each in sorted(fields(found), key=lambda each: bool(each.kw_only))]
        return entry | {"tasks": list(found.tasks), "ranks_only": found.ranks_only, "parameters": parameters}
    parameters = [
        {"name": each.name, "default": "" if each.default is each.empty else repr(each.default)}
        | {"meaning": "", "takes": ""}
        for each in inspect.signature(found).parameters.values()
    ]
    return entry | {"tasks": [], "ranks_only": False, "parameters": parameters}


def _parameter(declared: Field) -> dict[str, str]:
    rule, default = declared.metadata.get("rule"), describe(declared.default)
    takes = rule.text if rule else ""
    if "slot" in declared.metadata:
        usual, takes = _SLOTS[declared.metadata["slot"]]
        default = declared.default if isinstance(declared.default, str) else usual
    meaning = declared.metadata.get("doc", "as in scikit-learn")
    return {"name": declared.name, "default": default, "meaning": meaning, "takes": takes}
