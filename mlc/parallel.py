"""The one owner of parallelism.

Work runs on threads, since the costly loops release the GIL and threads share kernels without copying.
`each` may be nested: an inner call takes a core only while an outer one leaves it idle. BLAS stays on one
thread and callers cut work by its size alone, so no result depends on the number of cores.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from mlc.errors import MlcError

Item = TypeVar("Item")
Output = TypeVar("Output")

THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_current = threading.local()


def core_count(jobs: int | None = None) -> int:
    """The cores that `jobs` stands for: None or -1 is all that this process may use."""
    if jobs is None or jobs == -1:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs < 1:
        raise MlcError(f"--jobs must be at least 1, or -1 for all cores, not {jobs}.")
    return jobs


@contextmanager
def cores(jobs: int | None = None) -> Iterator[None]:
    """Let `each` use this many cores. Inside another `cores` block, the outer one decides."""
    if getattr(_current, "idle", None) is not None:
        yield
        return
    _current.idle = threading.Semaphore(core_count(jobs) - 1)
    try:
        with _single_threaded_libraries():
            yield
    finally:
        _current.idle = None


def each(function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """`[function(item) for item in items]`, on as many cores as are idle."""
    work = list(items)
    idle = getattr(_current, "idle", None)
    if idle is None or len(work) < 2:
        return [function(item) for item in work]
    outputs: list[Any] = [None] * len(work)
    failures: dict[int, BaseException] = {}
    waiting = list(reversed(range(len(work))))
    helpers: list[threading.Thread] = []

    def drain() -> None:
        while not failures:
            try:
                position = waiting.pop()
            except IndexError:
                return
            if waiting and idle.acquire(blocking=False):
                helper = threading.Thread(target=assist, daemon=True)
                helper.start()
                helpers.append(helper)
            try:
                outputs[position] = function(work[position])
            except BaseException as error:
                failures[position] = error
                if isinstance(error, KeyboardInterrupt):
                    raise

    def assist() -> None:
        _current.idle = idle
        try:
            drain()
        finally:
            idle.release()

    drain()
    if helpers:
        idle.release()  # this thread only waits now, so the helpers' inner calls may have its core
        for helper in helpers:
            helper.join()
        idle.acquire()
    if failures:
        raise failures[min(failures)]
    return outputs


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _single_threaded_libraries() -> Any:
    if all(os.environ.get(name) == "1" for name in THREAD_VARIABLES):
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
