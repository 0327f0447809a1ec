"""The options that state a CSV file's layout."""

from mlc.persistence.migrations import add_attribute

CHANGES = [
    add_attribute("DataOptions", name, None)
    for name in ("no_header", "delimiter", "quoting", "skip_rows", "decimal")
]
