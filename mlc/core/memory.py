"""What a job will take of memory, estimated from its shape."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Memory:
    """In bytes: what the fitted model keeps, and what it needs besides while it is fitted or scores rows."""

    model: float = 0
    work: float = 0
    in_parallel: bool = False

    def __add__(self, other: Memory) -> Memory:
        return Memory(self.model + other.model, self.work + other.work, self.in_parallel or other.in_parallel)

    def __mul__(self, count: float) -> Memory:
        """So many models, which are all kept but need not all be fitted at once."""
        return replace(self, model=self.model * count, in_parallel=self.in_parallel or count > 1)

    @property
    def peak(self) -> float:
        """On two cores, whatever the machine has, so that every machine refuses the same jobs."""
        return self.model + self.work * (2 if self.in_parallel else 1)
