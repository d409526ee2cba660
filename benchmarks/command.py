"""The `sigdoa` command on large files."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import release
from benchmarks.recordings import WRITERS
from benchmarks.tables import Row, show, verdict
from benchmarks.timing import process

SNAPSHOTS_PER_GB = 10**9 // (16 * 8)


def fastest(*command: object) -> tuple[float, int]:
    return min(process(*command) for _ in range(2))


def estimate(
    paths: list[Path], *options: object, program: Sequence[object] = ("sigdoa",)
) -> tuple[float, int]:
    audio = paths[0].suffix == ".wav"
    geometry = ["--pitch", 0.04, "--frequency", 4000] if audio else ["--spacing", 0.5]
    return fastest(*program, "estimate", *paths, *geometry, *options)


def beside_peers(folder: Path) -> Iterator[Row]:
    """The peer is NumPy's import, and then release 0.1.0 on the same file."""

    def row(name: str, mine: tuple[float, int], theirs: float, most: float) -> Row:
        took, memory = mine
        return [
            name,
            took,
            memory,
            theirs,
            took / theirs,
            f"≤ {most}",
            verdict(took <= most * theirs),
        ]

    npy, old = folder / "recording.npy", release.command(release.unpack(folder / "release"))
    process("sigdoa", "simulate", npy)
    mine, numpy = zip(
        *((estimate([npy]), fastest(sys.executable, "-c", "import numpy")) for _ in range(3)),
        strict=True,
    )
    yield row("128 kB .npy", min(mine), min(numpy)[0], 4)
    for gigabytes, formats in [(0.05, [".csv"]), (1, [name for name in WRITERS if name != ".csv"])]:
        process("sigdoa", "simulate", npy, "--snapshots", round(gigabytes * SNAPSHOTS_PER_GB))
        for name in formats:
            with tempfile.TemporaryDirectory(dir=folder) as copy:
                paths = WRITERS[name](np.load(npy, mmap_mode="r"), Path(copy))
                size = sum(file.stat().st_size for file in Path(copy).iterdir()) / 1e9
                theirs = estimate(paths, program=old)[0]
                yield row(f"{size:.2g} GB {name}", estimate(paths), theirs, 1)
                if name == ".npy":
                    band = estimate(paths, "--rate", 1e6, "--band", 1e5, 2e5)
                    yield row("the same with `--band`", band, theirs, 3)


def growth(folder: Path) -> Iterator[Row]:
    ring, errors = "--circle 0.0463", "--gain-error 0.5 --phase-error 5"
    cases = [  # the file, its snapshots, and the options of `simulate` and of `estimate`
        ("1,000,000 snapshots", "x.npy", 10**6, "", "--spacing 0.5"),
        ("100 windows of 1000", "x.npy", 10**5, "", "--spacing 0.5 --window 1000"),
        ("the same, with sensor errors", "x.npy", 10**5, errors, "--spacing 0.5 --window 1000"),
        ("30 s from 6 microphones", "x.wav", 480_000, f"{ring} --sensors 6 --angle 40", ring),
    ]
    for name, file, snapshots, scene, options in cases:
        cells: list[object] = []
        for factor in (1, 10):
            length = ["--snapshots", factor * snapshots]
            process("sigdoa", "simulate", file, *length, *scene.split(), cwd=folder)
            cells += process("sigdoa", "estimate", file, *options.split(), cwd=folder)
        yield [name, *cells]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = ["`sigdoa estimate`", "Seconds", "MB", "Peer's seconds", "Share", "Target", ""]
        show("Command line", columns, beside_peers(Path(folder)))
        columns = ["`sigdoa estimate`", "Seconds", "MB", "Seconds at 10 x", "MB at 10 x"]
        show("Ten times the length", columns, growth(Path(folder)))
