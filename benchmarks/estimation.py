"""`sigdoa.estimate` beside doa-py, from snapshots to angles."""

import itertools
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from doa_py import algorithm
from doa_py.arrays import UniformLinearArray
from scipy.signal import find_peaks

import sigdoa
from benchmarks.tables import Row, show, verdict
from benchmarks.timing import in_turns, seconds
from sigdoa.batches import Batch
from sigdoa.evaluation.scenes import Scene
from sigdoa.evaluation.trials import Trials
from sigdoa.learning.labels import Sigmoid
from sigdoa.learning.networks.trained import Architecture, TrainedModel
from sigdoa.model.geometry import Line
from sigdoa.model.simulation import (
    draw_snapshots,
    exact_covariance,
    place_sources,
    response,
    source_covariance,
)
from sigdoa.settings import Array

GRID = np.arange(-90, 90, 0.25)
THROUGHPUT_TARGETS = {"music": 5, "root_music": 4, "esprit": 3, "auto": 2}
SIZES = [(m, batch) for m in (8, 16) for batch in (1, 10, 1000, 10_000, 100_000)]
SIZES += [(64, 1), (64, 10), (64, 1000), (256, 1), (256, 10), (256, 100)]
ERRORS = {"gain_error_db": 0.5, "phase_error_deg": 5}
RICHER_SCENES: list[tuple[str, int, int, dict[str, Any]]] = [  # sensors, batch and scene
    ("a coherent pair", 16, 100, {"correlation": 1}),
    ("one snapshot", 16, 100, {"snapshots": 1}),
    ("errors of 0.5 dB and 5°", 8, 100, ERRORS),
    ("errors of 0.5 dB and 5°", 16, 100, ERRORS),
    ("errors of 3 dB and 30°", 16, 20, {"gain_error_db": 3, "phase_error_deg": 30}),
    ("errors of 0.5 dB and 5°", 64, 10, ERRORS),
    ("no fault", 256, 2, {}),
    ("errors of 0.5 dB and 5°", 256, 2, ERRORS),
    ("unknown phases", 256, 2, {"phase_error_deg": 1000}),
]


def line_covariance(
    angles: Batch, snr_db: Batch, sensors: int, gains: Batch | None = None
) -> Batch:
    """The exact one, of uncorrelated sources on a half-wave line."""
    line = Line.uniform(sensors, 0.5)
    arriving = response(line.steering(line.directions(angles)))
    if gains is not None:
        arriving = gains[..., np.newaxis] * arriving
    return exact_covariance(arriving, source_covariance(snr_db))


def scenes(sensors: int, batch: int, snapshots: int) -> Any:
    """Pairs a quarter of a beam apart at 5 dB, which is 2° on 16 sensors."""
    rng = np.random.default_rng(0)
    angles = place_sources(np.full((batch, 1), 32 / sensors), (-59, 59), rng)
    exact = line_covariance(angles, np.full_like(angles, 5), sensors)
    parts = np.array_split(exact, batch // 100 + 1)
    return np.concatenate([draw_snapshots(part, snapshots, rng) for part in parts])


def ours(method: str, x: Any, sources: int | None = 2) -> sigdoa.Estimate:
    return sigdoa.estimate(sigdoa.covariance(x), x.shape[-1], 0.5, sources, method)


def peer(method: str, sensors: int) -> Callable[[Any], object]:
    """doa-py's method of that name, or its root-MUSIC for `auto`. It takes one trial per call."""
    array = UniformLinearArray(sensors, 0.5)

    def music(x: Any) -> object:
        spectrum = algorithm.music(x, 2, array, 3e8, GRID)
        peaks = find_peaks(spectrum)[0]
        return GRID[peaks[np.argsort(spectrum[peaks])[-2:]]]

    direct = algorithm.esprit if method == "esprit" else algorithm.root_music
    return music if method == "music" else lambda x: direct(x, 2, array, 3e8)


def each(work: Callable[[Any], object], trials: Any) -> float:
    """Seconds for one trial per call."""
    cycle = itertools.cycle(trials)
    return seconds(lambda: work(next(cycle)), 0.1)


def beside_peer(method: str, x: Any, *, batched: bool) -> list[float]:
    """Our seconds per trial, and doa-py's."""

    def mine() -> float:
        if batched:
            return seconds(partial(ours, method, x), 0.1) / len(x)
        return each(partial(ours, method), x)

    return in_turns(mine, partial(each, peer(method, x.shape[-2]), x))


def targets() -> Iterator[Row]:
    x = scenes(16, 1000, 1000)
    cases = [(method, "batch", target) for method, target in THROUGHPUT_TARGETS.items()]
    cases += [(method, "one call", 1) for method in THROUGHPUT_TARGETS if method != "auto"]
    for method, kind, target in cases:
        mine, theirs = beside_peer(method, x, batched=kind == "batch")
        figures = [1e6 * mine, 1e6 * theirs, theirs / mine]
        yield [f"`{method}`, {kind}", *figures, f"{target} x", verdict(theirs >= target * mine)]
    mine = each(lambda trial: ours("esprit", trial).std, x)
    yield ["`esprit`, one call, reading `std`", 1e6 * mine, "", "", "", ""]
    for name, sources in [("count given", 2), ("counting", None)]:
        mine = each(partial(ours, "auto", sources=sources), x)
        yield [
            f"`auto`, one call, {name}",
            round(1e6 * mine),
            "",
            "",
            "3000 µs",
            verdict(mine < 3e-3),
        ]


def without_peers(folder: Path) -> Iterator[Row]:
    array = Array(sensors=16, spacing=0.5, fov=(-60, 60), snapshots=1000)
    label, model = Sigmoid(kind="sigmoid", grid_step=0.25, w=0.2), folder / "model.safetensors"
    untrained = TrainedModel(Architecture(), array, label)
    untrained.facts = {"off_grid": True}
    untrained.save(model)
    works = {f"`{method}`": partial(ours, method) for method in ("bartlett", "mvdr", "ml")}
    works["an HMC-ViT's file"] = partial(ours, str(model))
    x, angles = scenes(16, 1000, 1000), np.linspace([-60, -58], [58, 60], 1000)
    cases: list[tuple[str, Callable[[Any], object], Any]] = [
        (name, work, x) for name, work in works.items()
    ]
    cases.append(("`crb`", partial(sigdoa.crb, snr_db=5), angles))
    for name, work, data in cases:
        yield [name, round(1e6 * each(work, data)), 1e6 * seconds(partial(work, data)) / len(data)]


def sizes() -> Iterator[Row]:
    for sensors, batch in SIZES:
        snapshots = min(1000, 6 * 10**7 // (sensors * batch))  # under 1 GB
        x = scenes(sensors, batch, snapshots)
        cells = []
        for method in THROUGHPUT_TARGETS:
            mine = seconds(partial(ours, method, x), 0.3) / batch
            cells.append(f"{1e6 * mine:,.0f} ({each(peer(method, sensors), x) / mine:.1f} x)")
        yield [sensors, f"{batch:,}", snapshots, *cells]


def richer_models() -> Iterator[Row]:
    for name, sensors, batch, settings in RICHER_SCENES:
        array = Array(sensors=sensors, spacing=0.5, fov=(-60, 60), snapshots=1000)
        trials = Trials(array, Scene(separation=160 / sensors, snr_db=10, **settings), batch, 0)
        r, cells = np.concatenate(list(trials.covariances())), []
        for sources in (2, None):
            work = partial(
                sigdoa.estimate, snapshots=trials.snapshots, spacing=0.5, sources=sources
            )
            singles = [seconds(partial(work, one), 0.01) for one in r[:9]]
            cells += [statistics.median(singles), seconds(partial(work, r), 0.3) / batch]
        yield [name, sensors, batch, *(f"{1e3 * cell:,.1f}" for cell in cells)]


def main() -> None:
    columns = ["Work, 16 x 1000", "sigdoa µs", "doa-py µs", "Ratio", "Target", ""]
    show("Estimation", columns, targets())
    with tempfile.TemporaryDirectory() as folder:
        columns = ["Work, 16 x 1000", "One call, µs", "In a batch of 1000, µs"]
        show("Without a peer", columns, without_peers(Path(folder)))
    columns = ["Sensors", "Batch", "Snapshots", *(f"`{name}`" for name in THROUGHPUT_TARGETS)]
    show("Microseconds per trial, and throughput over doa-py's", columns, sizes())
    columns = ["Scene", "Sensors", "Batch", "Count given: one call", "In a batch"]
    show(
        "Milliseconds per covariance",
        [*columns, "Counting: one call", "In a batch"],
        richer_models(),
    )
