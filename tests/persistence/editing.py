"""Changing an entry of a model file, with sound checksums."""

import json
import zipfile


def edit(path, name, change):
    with zipfile.ZipFile(path) as file:
        entries = {entry: file.read(entry) for entry in file.namelist()}
    entries[name] = change(entries[name])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for entry, content in entries.items():
            file.writestr(entry, content)


def edit_json(path, name, change):
    """`change` works in place."""

    def changed(content):
        change(held := json.loads(content))
        return json.dumps(held)

    edit(path, name, changed)


def instances(state, name):
    return [entry["instance"] for entry in state["objects"] if entry.get("instance", {}).get("name") == name]
