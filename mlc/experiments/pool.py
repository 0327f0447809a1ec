"""Folds run in processes, since only a process can be stopped at a timeout or die without harm to others."""

import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from mlc import clock
from mlc.experiments.records import CRASHED, Outcome, timed_out
from mlc.experiments.sources import Sources
from mlc.experiments.worker import PAUSED, STARTED, Task
from mlc.supervisor import cause_of_death

AnyTask = TypeVar("AnyTask", bound=Task)
# From a workload's name to its pickle.
Packer = Callable[[str], bytes]

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 1.0
_WORKER = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from mlc.experiments.worker import serve; serve(int(sys.argv[2]))"
)
# Leads the worker's process group, and kills it once our end of its input closes. So the worker and all that
# it started end with us even after SIGKILL, and even while the worker is stuck in compiled code.
_GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]


class Worker:
    """A process that runs one task at a time. After a timeout or a crash it is no longer `alive`."""

    def __init__(self, sources: Sources) -> None:
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        ours, theirs = socket.socketpair()
        with theirs:
            paths = json.dumps([os.fspath(path) for path in sys.path])
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _WORKER, paths, str(theirs.fileno())],
                env=sources.environment(),
                stdin=subprocess.DEVNULL,
                stdout=2,  # what a user's method prints is no result
                pass_fds=[theirs.fileno()],
                process_group=self._guard.pid,
            )
        ours.setblocking(True)
        self.connection = Connection(ours.detach())
        self._unsent: list[object] = [sources]
        self._workload: str | None = None
        self._timeout = self._limit = self._start = math.inf
        self._paused_at: float | None = None

    @property
    def alive(self) -> bool:
        return not self.connection.closed and self._process.poll() is None

    def submit(self, task: Task, pack: Packer) -> None:
        self._unsent.append((task, None if task.workload == self._workload else pack(task.workload)))
        self._workload, self._timeout = task.workload, task.timeout or math.inf
        self._start, self._limit = time.monotonic(), math.inf
        with suppress(ConnectionError):  # it has died, which `outcome` reports
            while self._unsent:
                self.connection.send(self._unsent.pop(0))

    def outcome(self) -> Outcome | None:
        """What became of the task, or None while it runs."""
        # Asked first, so that a last message is still read. Its children may hold the connection open.
        ended = self._process.poll() is not None
        try:
            while self.connection.poll():
                if isinstance(message := self.connection.recv(), Outcome):
                    return message
                self._set_clock(message)
        except (EOFError, OSError):
            ended = True
        seconds = (self._paused_at or time.monotonic()) - self._start
        if ended:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
            self.stop()
            return Outcome(
                CRASHED, seconds, f"Its worker process {cause_of_death(self._process.returncode)}."
            )
        if seconds > self._limit:
            self.stop()
            return timed_out(seconds, self._timeout)
        return None

    def _set_clock(self, message: str) -> None:
        now = time.monotonic()
        if message == STARTED:
            self._start, self._limit = now, self._timeout
        elif message == PAUSED:
            self._paused_at = now
            clock.announce()
        else:
            self._start, self._paused_at = self._start + now - (self._paused_at or now), None

    def stop(self) -> None:
        if self.connection.closed:
            return
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._process.kill()  # in case it has left the group
        self._process.wait()
        self._guard.communicate()
        self.connection.close()


def wait_for(workers: Sequence[Worker]) -> None:
    """Return as soon as one of them has news, and often enough to watch their timeouts."""
    wait([worker.connection for worker in workers], _POLL_SECONDS)


def run_locally(
    tasks: Sequence[AnyTask], pack: Packer, sources: Sources, processes: int
) -> Generator[tuple[AnyTask, Outcome], None, None]:
    """Yield each task's outcome as it comes. Closing the generator ends the workers."""
    waiting = deque(tasks)
    workers: list[Worker] = []
    busy: dict[Worker, AnyTask] = {}
    try:
        while waiting or busy:
            for worker in [each for each in workers if each not in busy and not (each.alive and waiting)]:
                worker.stop()
                workers.remove(worker)
            while len(workers) < min(processes, len(busy) + len(waiting)):
                workers.append(Worker(sources))
            for worker in workers:
                if worker not in busy and waiting:
                    busy[worker] = waiting.popleft()
                    worker.submit(busy[worker], pack)
            wait_for(list(busy))
            for worker in list(busy):
                if outcome := worker.outcome():
                    yield busy.pop(worker), outcome
    finally:
        for worker in workers:
            worker.stop()
