"""Clocks for functions and for whole processes."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

# A child's peak memory starts from its parent's, so a small interpreter does the launching.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], object], budget: float = 0.5) -> float:
    """The median over as many calls as fit in `budget`, after one to warm up if that is quick."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < 4 and times[0] < 4 * budget):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:] or times)


def in_turns(*timers: Callable[[], float]) -> list[float]:
    """Each timer's median. Taking turns exposes them all to the same drift in the machine."""
    readings = [[timer() for timer in timers] for _ in range(3)]
    return [statistics.median(column) for column in zip(*readings, strict=True)]


def launch(*command: object, cwd: Path | None = None) -> "subprocess.Popen[str]":
    """The command's output arrives on stderr, and its peak memory on stdout."""
    arguments = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    pipe = subprocess.PIPE
    return subprocess.Popen(arguments, cwd=cwd, stdout=pipe, stderr=pipe, text=True)


def peak_megabytes(child: "subprocess.Popen[str]") -> int:
    """Of the largest process. Waits for the end."""
    peak, output = child.communicate()
    if child.returncode:
        raise RuntimeError(output)
    return round(int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6)


def process(*command: object, cwd: Path | None = None) -> tuple[float, int]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    peak = peak_megabytes(launch(*command, cwd=cwd))
    return time.perf_counter() - started, peak
