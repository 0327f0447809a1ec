"""Lists what the mlc on the path offers to programs: names, arguments and flags.

python tests/compatibility/surface.py > tests/compatibility/surface-VERSION.json     # once, at a release
"""

import dataclasses
import importlib
import inspect
import json
import pkgutil

import click

import mlc
from mlc.cli.main import COMMANDS


def arguments(function):
    """`name`, or `name=default`, in order. A `*` stands before those that can only be named."""
    try:
        declared = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    written = []
    for each in declared:
        if each.kind == each.KEYWORD_ONLY and not any(word.startswith("*") for word in written):
            written.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        plain = each.default is None or type(each.default) in (bool, int, float, str)
        default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=..."
        written.append(stars + each.name + default)
    return written


def members(kind):
    """What the class itself declares. What it inherits is listed with its base."""
    own = vars(kind)
    names = {*own, *(own.get("__annotations__", {}) if dataclasses.is_dataclass(kind) else ())}
    return sorted(name for name in names if not name.startswith("_"))


def definitions(module):
    """The functions and classes that a module defines, and their methods, each with its arguments."""
    for name, value in vars(module).items():
        exported = name in getattr(module, "__all__", ())
        defined = getattr(value, "__module__", None) == module.__name__
        if name.startswith("_") or not (exported or defined) or isinstance(value, click.Command):
            continue
        if not (defined and (inspect.isclass(value) or inspect.isfunction(value))):
            if exported:
                yield name, None
            continue
        yield name, arguments(value)
        for member in members(value) if inspect.isclass(value) else ():
            found = getattr(value, member, None)
            yield f"{name}.{member}", arguments(found) if callable(found) else None


def flags(command, path):
    yield path, sorted(word for each in command.params for word in [*each.opts, *each.secondary_opts])
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{path} {name}")


def all_flags():
    commands = {name: importlib.import_module(f"mlc.cli.{name}").command for name in COMMANDS}
    return dict(pair for name, command in commands.items() for pair in flags(command, name))


def main():
    names = [each.name for each in pkgutil.walk_packages(mlc.__path__, "mlc.") if each.name != "mlc.__main__"]
    modules = {name: dict(definitions(importlib.import_module(name))) for name in names}
    lines = [f"{json.dumps(name)}: {json.dumps(found)}" for name, found in modules.items()]
    print(f'{{"top": {json.dumps(sorted(dir(mlc)))},\n"flags": {json.dumps(all_flags())},')
    print('"modules": {\n' + ",\n".join(lines) + "}}")


if __name__ == "__main__":
    main()
