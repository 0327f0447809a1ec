"""Timing whole processes. Run a benchmark from the project's folder: `python -m benchmarks.speed`."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import Any

import psutil

MB = 2**20
SAMPLE_SECONDS = 0.1

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    """`megabytes` is the peak of all the command's processes together, with shared pages counted once."""

    seconds: float
    megabytes: float
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def mlc(*arguments: str | Path) -> Command:
    return [sys.executable, "-m", "mlc", *arguments]


def baseline(workload: str) -> Command:
    """The plain scikit-learn script for one of the names in workloads.py."""
    from benchmarks.workloads import WORKLOADS
    from mlc.data import locate

    files = [locate(name) for name in WORKLOADS[workload].files]
    return [sys.executable, Path(__file__).with_name("baseline.py"), workload, *files]


def measure(command: Command, folder: Path | None = None) -> Run:
    """Run a command to its end. It must succeed."""
    with tempfile.TemporaryDirectory() as scratch:
        report, peaks, done = Path(scratch, "report"), [0], threading.Event()
        launch = [sys.executable, "-I", Path(__file__).resolve().with_name("launcher.py"), report, *command]
        process = subprocess.Popen(launch, stdout=PIPE, stderr=PIPE, cwd=folder, text=True)
        watcher = threading.Thread(target=_watch, args=(psutil.Process(process.pid), done, peaks))
        watcher.start()
        try:
            output, errors = process.communicate()
        finally:
            done.set()
            watcher.join()
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors}")
        seconds, largest_alone = map(float, report.read_text().split())
        return Run(seconds, max(*peaks, largest_alone) / MB, output)


def in_turns(commands: Sequence[Command], rounds: int) -> list[Run]:
    """Each command's median time and memory, taken in turns so that a drifting machine favours none."""
    runs = zip(*([measure(command) for command in commands] for _ in range(rounds)), strict=True)
    return [
        Run(
            *(statistics.median(getattr(run, name) for run in own) for name in ("seconds", "megabytes")),
            own[0].output,
        )
        for own in runs
    ]


def _watch(launcher: psutil.Process, done: threading.Event, peaks: list[int]) -> None:
    """The system knows one process's peak exactly, so only families are sampled."""
    while not done.wait(SAMPLE_SECONDS):
        with suppress(psutil.Error):
            if len(family := launcher.children(recursive=True)) > 1:
                memories = [member.memory_full_info() for member in family]
                peaks.append(sum(getattr(memory, "pss", memory.rss) for memory in memories))
