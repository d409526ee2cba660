"""The `sigdoa` command on large files."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.recordings import WRITERS
from benchmarks.tables import Row, show, verdict
from benchmarks.timing import process, seconds

SNAPSHOTS_PER_GB = 10**9 // (16 * 8)


def read_once(paths: list[Path]) -> None:
    buffer = bytearray(2**22)
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def fastest(*arguments: object) -> tuple[float, int]:
    return min(process("sigdoa", *arguments) for _ in range(3))


def estimate(paths: list[Path], *options: object) -> tuple[float, int]:
    audio = paths[0].suffix == ".wav"
    geometry = ["--pitch", 0.04, "--frequency", 4000] if audio else ["--spacing", 0.5]
    return fastest("estimate", *paths, *geometry, *options)


def with_options(npy: Path) -> Iterator[Row]:
    """The 2 GB of a simulation's bytes, read as raw samples. Its header is one whole instant."""
    raw = npy.with_suffix(".bin")
    raw.hardlink_to(npy)
    for options in (
        "--format cf32_le --interleaved 16 --channels 3-14 --start 1s --stop 15s",
        "--format rf32_le --interleaved 32 --iq --start 1",
        "--format cf32_le --interleaved 16 --band 1e5 2e5 --start 1",
    ):
        took, memory = process(
            "sigdoa", "estimate", raw, "--spacing", 0.5, "--rate", 1e6, *options.split()
        )
        yield [f"2 GB raw, `{options}`", took, "", memory, "600 MB", verdict(memory < 600)]
    raw.unlink()


def rows(folder: Path) -> Iterator[Row]:
    took, _ = fastest("--help")
    yield ["`--help`", took, "", "", "0.5 s", verdict(took < 0.5)]
    npy = folder / "recording.npy"
    process("sigdoa", "simulate", npy)
    start_up, memory = estimate([npy])
    yield ["128 kB .npy, which is the start-up", start_up, "", memory, "", ""]
    binary = [name for name in WRITERS if name != ".csv"]
    for gigabytes, formats in [(0.05, [".csv"]), (1, binary), (2, [".npy", "raw"])]:
        process("sigdoa", "simulate", npy, "--snapshots", round(gigabytes * SNAPSHOTS_PER_GB))
        for name in formats:
            with tempfile.TemporaryDirectory(dir=folder) as copy:
                paths = WRITERS[name](np.load(npy, mmap_mode="r"), Path(copy))
                took, memory = estimate(paths)
                files = list(Path(copy).iterdir())
                ratio = took / (start_up + seconds(partial(read_once, files)))
                size = sum(file.stat().st_size for file in files) / 1e9
            goals = {1: ["2 x", verdict(ratio <= 2)], 2: ["600 MB", verdict(memory < 600)]}
            yield [
                f"{size:.2g} GB {name}",
                took,
                ratio,
                memory,
                *goals.get(int(gigabytes), ["", ""]),
            ]
    yield from with_options(npy)
    errors = ["--gain-error", 0.5, "--phase-error", 5]
    for name, faults in [("", []), (", with sensor errors", errors)]:
        process("sigdoa", "simulate", npy, "--snapshots", 10**6, *faults)
        took, memory = estimate([npy], "--window", 1000)
        yield [f"1000 windows of 1000{name}", took, "", memory, "", ""]
    process("sigdoa", "simulate", npy, "--snapshots", SNAPSHOTS_PER_GB, "--angle", 25, *errors)
    options = ["--spacing", 0.5, "--angle", 25, "--output", folder / "calibration.json"]
    took, memory = fastest("calibrate", npy, *options)
    yield ["`sigdoa calibrate`, 1 GB .npy", took, "", memory, "", ""]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = ["`sigdoa estimate`", "Seconds", "Over reading plus start-up", "MB", "Target", ""]
        show("Command line", columns, rows(Path(folder)))
