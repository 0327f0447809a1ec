"""Each threshold strategy has a class of its own, and a model may keep only each row's best scores."""

from mlc.persistence.migrations import add_attribute, restructure

CHANGES = [
    restructure("Strategy", lambda old: old.become(f"threshold.{old.state['name']}", **old.state)),
    add_attribute("Thresholded", "top_", None),
]
