"""The same tasks on a Dask cluster.

Data, saved models and users' source travel through the scheduler. Each Dask thread runs its tasks in a child
process, as the local pool does, so a timeout or a crash ends that child alone.
"""

import os
import pickle
import re
import threading
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from mlc.errors import MlcError, notify
from mlc.experiments.pool import AnyTask, Packer, Worker, wait_for
from mlc.experiments.records import CRASHED, Outcome
from mlc.experiments.sources import Sources, package_checksum
from mlc.version import __version__

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 5

# On a Dask worker: children that wait for their run's next task, each with the timer that ends it otherwise.
_idle: dict[Worker, tuple[str, threading.Timer]] = {}
_idle_lock = threading.Lock()


def check_scheduler(address: str) -> None:
    if not re.fullmatch(r"((tcp|tls)://)?(\[[\w:.%]+\]|[\w.-]+):\d{1,5}/?", address):
        raise MlcError(f"--scheduler takes an address such as tcp://127.0.0.1:8786, not {address!r}.")
    if find_spec("distributed") is None:
        raise MlcError('--scheduler needs Dask. In mlc\'s source folder, run: pip install ".[cluster]"')


def run_on_cluster(
    tasks: Sequence[AnyTask], pack: Packer, sources: Sources, address: str
) -> Generator[tuple[AnyTask, Outcome], None, None]:
    """Yield each task's outcome as it comes. Closing the generator calls off the rest."""
    from distributed import Client, as_completed

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise MlcError(f"Cannot reach the Dask scheduler at {address}: {error}.") from error
    run = os.urandom(8).hex()
    with client:
        if not client.nthreads():
            notify(f"The scheduler at {address} has no workers yet. Waiting for some to join.")
        pending = _submit(client, run, tasks, pack, sources)
        try:
            for future in as_completed(pending, loop=client.loop):
                yield pending.pop(future), _outcome(future, address)
                future.release()
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.cancel(list(pending))
                    client.run(_stop_idle, run, on_error="ignore")


def _submit(
    client: Any, run: str, tasks: Sequence[AnyTask], pack: Packer, sources: Sources
) -> dict[Any, AnyTask]:
    # As tasks, not scattered: the scheduler then keeps a copy, which outlives any worker.
    def share(name: str, packed: bytes) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(bytes, packed, key=f"mlc-data-{run}-{name}")

    code = share("code", pickle.dumps(sources))
    pending: dict[Any, AnyTask] = {}
    for number, name in enumerate(dict.fromkeys(task.workload for task in tasks)):
        own = [task for task in tasks if task.workload == name]
        shared = {
            "workload": share(str(number), pack(name)),
            "code": code,
            "run": run,
            "version": __version__,
        }
        keys = [f"mlc-fold-{run}-{number}-{place}" for place in range(len(own))]
        futures = client.map(_run_task, list(map(pickle.dumps, own)), key=keys, priority=-number, **shared)
        pending.update(zip(futures, own, strict=True))
    return pending


def _outcome(future: Any, address: str) -> Outcome:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return Outcome(CRASHED, 0.0, "Every Dask worker that took it died.")
    except MlcError:
        raise
    except (CancelledError, OSError) as error:
        raise MlcError(f"Lost the Dask cluster at {address}: {error}") from error
    except Exception as error:
        # The fold's own errors come back as outcomes. This one is the cluster's, and is not stored.
        raise MlcError(
            f"The cluster cannot run mlc's tasks: {type(error).__name__}: {error}. Install mlc {__version__} "
            "on the scheduler and on every worker."
        ) from error


def _run_task(packed: bytes, workload: bytes, code: bytes, run: str, version: str) -> Outcome | None:
    if version != __version__:
        raise MlcError(f"A Dask worker has mlc {__version__}, and this machine {version}. Install the same.")
    child = _take_idle(run) or _start_child(pickle.loads(code))
    try:
        child.submit(pickle.loads(packed), lambda name: workload)
        while (outcome := child.outcome()) is None:
            if _is_called_off():
                child.stop()
                return None
            wait_for([child])
    except BaseException:
        child.stop()
        raise
    if child.alive:
        timer = threading.Timer(_IDLE_SECONDS, _stop_idle, [run, child])
        timer.daemon = True
        with _idle_lock:
            _idle[child] = run, timer
        timer.start()
    return outcome


def _start_child(sources: Sources) -> Worker:
    for package, checksum in sources.packages.items():
        if package_checksum(package) != checksum:
            raise MlcError(
                f"A Dask worker lacks the package {package}, or has another version. Install the same."
            )
    return Worker(sources)


def _is_called_off() -> bool:
    """Dask cannot stop a running task. It marks one whose client has gone, and the task must look."""
    from distributed import get_worker

    worker = get_worker()
    state = worker.state.tasks.get(worker.get_current_task())
    return state is None or state.state == "cancelled"


def _take_idle(run: str, only: Worker | None = None) -> Worker | None:
    with _idle_lock:
        for child, (owner, timer) in list(_idle.items()):
            if owner == run and only in (None, child):
                del _idle[child]
                timer.cancel()
                if child.alive:
                    return child
                child.stop()
    return None


def _stop_idle(run: str, only: Worker | None = None) -> None:
    while child := _take_idle(run, only):
        child.stop()
