"""The `sigdoa` command on large files."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.tables import Row, show, verdict
from benchmarks.timing import process, seconds

SNAPSHOTS_PER_GB = 10**9 // (16 * 8)


def read_once(paths: list[Path]) -> None:
    buffer = bytearray(2**22)
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def estimate(paths: list[Path], *options: object) -> tuple[float, int]:
    return min(process("sigdoa", "estimate", *paths, "--spacing", 0.5, *options) for _ in range(3))


def rows(folder: Path) -> Iterator[Row]:
    took = min(process("sigdoa", "--help")[0] for _ in range(3))
    yield ["`--help`", took, "", "", "0.5 s", verdict(took < 0.5)]
    npy = folder / "recording.npy"
    process("sigdoa", "simulate", npy)
    start_up, memory = estimate([npy])
    yield ["128 kB .npy, which is the start-up", start_up, "", memory, "", ""]
    for gigabytes in (1, 2):
        process("sigdoa", "simulate", npy, "--snapshots", gigabytes * SNAPSHOTS_PER_GB)
        raw = [folder / f"channel{number}.cfile" for number in range(16)]
        for path, channel in zip(raw, np.load(npy, mmap_mode="r"), strict=True):
            np.ascontiguousarray(channel).tofile(path)
        for name, paths in [(".npy", [npy]), ("raw", raw)]:
            took, memory = estimate(paths)
            ratio = took / (start_up + seconds(partial(read_once, paths)))
            goal, met = ("2 x", ratio <= 2) if gigabytes == 1 else ("600 MB", memory < 600)
            yield [f"{gigabytes} GB {name}", took, ratio, memory, goal, verdict(met)]
        if gigabytes == 1:
            took, memory = estimate([npy], "--window", 1000)
            yield ["1 GB .npy, `--window 1000`", took, "", memory, "", ""]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = ["`sigdoa estimate`", "Seconds", "Over reading plus start-up", "MB", "Target", ""]
        show("Command line", columns, rows(Path(folder)))
