"""Moving sources, and live input."""

import subprocess
from collections.abc import Iterator
from functools import partial

import numpy as np

import sigdoa
from benchmarks.rooms import RATE, in_room, talker
from benchmarks.tables import Row, show, verdict
from benchmarks.timing import seconds
from sigdoa.model.layout import ring
from sigdoa.model.simulation import complex_normal
from sigdoa.support.batches import Batch
from sigdoa.tracking.sources import Bearing

WINDOW, WINDOWS, RUNS = 500, 40, 30


def moving(paths: Batch, sensors: int, snr_db: float, rng: np.random.Generator) -> list[Bearing]:
    """The rows for sources that go from angles [K, 0] to [K, 1] on a line."""
    angles = np.linspace(paths[:, 0], paths[:, 1], WINDOW * WINDOWS)
    waves = np.exp(-1j * np.pi * np.arange(sensors)[:, None, None] * np.sin(np.radians(angles)))
    signals = (waves * complex_normal(angles.shape, rng)).sum(-1) * 10 ** (snr_db / 20)
    rows = sigdoa.locate(signals + complex_normal(signals.shape, rng), spacing=0.5, window=WINDOW)
    return [row for row in rows.sources if isinstance(row, Bearing)]


def keeps_tracks(sensors: int, snr_db: float, rng: np.random.Generator) -> bool:
    paths = rng.uniform(-20, 20) + rng.uniform(5, 25, (2, 1)) * np.array([[-1, 1], [1, -1]])
    rows = moving(paths, sensors, snr_db, rng)
    early, late = (
        [row.track for row in rows if row.start_sample == window * WINDOW]
        for window in (4, WINDOWS - 1)
    )
    return len(early) == 2 and None not in early and early == late[::-1]


def rows(rng: np.random.Generator) -> Iterator[Row]:
    for sensors, snr_db in (8, 0), (16, 10):
        kept = np.mean([keeps_tracks(sensors, snr_db, rng) for _ in range(RUNS)])
        yield [f"crossings kept, {sensors} sensors, {snr_db} dB", kept, verdict(kept >= 0.9)]
    for snr_db in 10, 20, 30:
        paths = rng.uniform(-45, 30, (10, 1, 1)) + np.array([0, 0.3 * WINDOWS])
        each = np.mean([len(moving(path, 16, snr_db, rng)) for path in paths]) / WINDOWS
        yield [f"rows a window at 0.3° a window, {snr_db} dB", each, verdict(abs(each - 1) < 0.02)]
    sound = in_room(rng, [talker(rng), talker(rng)], ring(6, 0.0463), 0.4, 20)[0]
    minute = np.tile(sound.T * (2e4 / np.abs(sound).max()), (30, 1)).astype("<i2").tobytes()
    line = f"sigdoa estimate - --format ri16_le --interleaved 6 --rate {RATE} --circle 0.0463"
    command = [*line.split(), "--window", "0.25s"]
    took = seconds(partial(subprocess.run, command, input=minute, capture_output=True, check=True))
    yield ["times real time, a minute through a pipe", 60 / took, verdict(took < 3)]


def main(seed: int) -> None:
    show("Tracks", ["Measure", "Value", "Target"], rows(np.random.default_rng([seed, *b"tracks"])))
