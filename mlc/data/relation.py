"""What MEKA keeps in the `@relation` line: a name, the label count and other options."""

import re

_FILTERS = re.compile(r"-(?:weka|meka)\.filters\.")
_COUNT = r"(?<![^\s:])-[CL][\s=]*([+-]?[0-9]{1,18})(?![0-9]|\.[0-9])"
_OPTION = re.compile(r"(?<![^\s:])-[A-Za-z][A-Za-z-]*(?:\s+-?[0-9][0-9.]*)?")


def label_count(relation: str) -> int | None:
    match = _find_count(relation)
    return int(match[1]) if match else None


def other_options(relation: str) -> list[str]:
    if not (match := _find_count(relation)):
        return []
    before = relation[: match.start()].partition(":")[2]
    return _OPTION.findall(" ".join(_FILTERS.split(part)[0] for part in (before, relation[match.end() :])))


def relation_name(relation: str) -> str:
    match = _find_count(relation)
    return _FILTERS.split(relation[: match.start()].partition(":")[0] if match else relation)[0].strip()


def with_label_count(relation: str, count: int | None) -> str:
    """The relation with this count in MEKA's spelling, or with none."""
    option = "" if count is None else f"-C {count}"
    match = _find_count(relation)
    if match and option:
        before = relation[: match.start()]
        return (before if ":" in before else before.rstrip() + ": ") + option + relation[match.end() :]
    name = relation_name(relation) if match else relation
    return f"{name}: {option}" if option else name


def _find_count(relation: str) -> re.Match[str] | None:
    return re.search(_COUNT, relation) or re.search(_COUNT, relation, re.IGNORECASE)
