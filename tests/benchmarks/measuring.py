"""Timing, and printing what was timed."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from promptreg import Project
from tests.benchmarks.shapes import write_run


def report(shape, work, seconds=None, note=""):
    figure = "" if seconds is None else f"{seconds:8.3f} s"
    print(f"{shape:<16}{work:<46}{figure}  {note}  (load {os.getloadavg()[0]:.1f})", flush=True)


def timed(work, times=1):
    """The median time of a function."""
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def command(workspace, *arguments, times=1):
    """The whole process, from its start to its exit."""

    def run():
        environment = os.environ | {"PROMPTREG_WORKSPACE": str(workspace)}
        finished = subprocess.run(
            [Path(sys.executable).with_name("promptreg"), *map(str, arguments)],
            capture_output=True,
            env=environment,
        )
        assert finished.returncode in (0, 1, 3, 4), finished.stderr.decode()

    return timed(run, times)


def stored_pair(folder, name, shape):
    """A workspace with the runs "old" and "new", which later benchmarks reuse."""
    project = Project(folder / name)
    if not project.workspace.path.exists():
        for side, run in enumerate(("old", "new")):
            file = write_run(folder / f"{run}.jsonl", shape, side)
            seconds = command(project.workspace.path, "import", file)
            file.unlink()
        report(name, "import, one run", seconds)
    return project


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]
