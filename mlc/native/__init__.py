"""Inner loops, written in Python and compiled by numba once per machine.

Importing numba costs more than most whole runs. So the machine code is kept in the user's cache and later
processes load it with llvmlite alone. Where the cache cannot be written, every process compiles afresh.

A `@kernel` takes C-contiguous arrays, ints and floats, and returns an int or nothing. It cannot allocate or
raise: its caller passes in scratch space. It releases the GIL. It may use the kernels and constants of any
module in its own folder, since a change to any of those makes the kept code stale.
"""

from mlc.native.kernel import kernel

__all__ = ["kernel"]
