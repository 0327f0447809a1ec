"""What one candidate of a search leaves for the next to start from."""

import threading
from collections.abc import Hashable
from typing import Any


class WarmStarts:
    """A candidate sees only what the one before it left, so the order of the threads changes nothing."""

    def __init__(self) -> None:
        self._earlier: dict[Hashable, tuple[float, Any]] = {}
        self._left: dict[Hashable, tuple[float, Any]] = {}
        self._lock = threading.Lock()

    def next_candidate(self) -> None:
        self._earlier, self._left = self._left, {}

    def get(self, key: Hashable) -> Any:
        return self._earlier.get(key, (0, None))[1]

    def leave(self, key: Hashable, start: Any, rank: float) -> None:
        """Of several left under one key, the highest in rank stays."""
        with self._lock:
            if key not in self._left or rank > self._left[key][0]:
                self._left[key] = rank, start
