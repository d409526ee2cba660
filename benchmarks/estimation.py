"""`sigdoa.estimate` beside doa-py, from snapshots to angles."""

import itertools
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import sigdoa
from benchmarks.faulty_arrays import ALL, Case, line, ring, square
from benchmarks.peers import doa_py, doa_py_on_ring, pyargus_on_ring
from benchmarks.tables import Row, show, verdict
from benchmarks.timing import in_turns, seconds
from sigdoa.evaluation.scenes import Scene
from sigdoa.evaluation.trials import Trials
from sigdoa.learning.labels import Sigmoid
from sigdoa.learning.networks.trained import Architecture, TrainedModel
from sigdoa.model.placing import place_sources
from sigdoa.model.points import uniform_line
from sigdoa.model.simulation import (
    draw_snapshots,
    exact_covariance,
    from_first_sensor,
    snapshots_of,
    source_covariance,
)
from sigdoa.support.batches import Batch
from sigdoa.support.settings import Array

THROUGHPUT_TARGETS = {"music": 7, "root_music": 7, "esprit": 3.5, "auto": 2}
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
    array = uniform_line(sensors, 0.5)
    arriving = from_first_sensor(array.response(array.space.from_degrees(angles)))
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


def ours(method: str, x: Any, sources: int | None = 2) -> Any:
    return sigdoa.estimate(sigdoa.covariance(x), x.shape[-1], 0.5, sources, method).angles


def each(work: Callable[[Any], object], trials: Any) -> float:
    """Seconds for one trial per call."""
    cycle = itertools.cycle(trials)
    return seconds(lambda: work(next(cycle)), 0.1)


def beside(
    work: Callable[[Any], object], peer: Callable[[Any], object], x: Any, *, batched: bool = False
) -> list[float]:
    """Our seconds per trial, and the peer's."""

    def mine() -> float:
        return seconds(partial(work, x), 0.1) / len(x) if batched else each(work, x)

    return in_turns(mine, partial(each, peer, x))


def compared(name: str, times: list[float], target: float) -> Row:
    """`target` is the least ratio of the peer's time to ours."""
    mine, theirs = times
    words = f"{target:g} x" if target >= 1 else f"1 / {1 / target:g}"
    figures = [round(1e6 * mine), round(1e6 * theirs), theirs / mine]
    return [name, *figures, words, verdict(theirs >= target * mine)]


def one_call() -> Iterator[Row]:
    for sensors in (4, 8, 16, 64, 256):
        x = scenes(sensors, 20, 1000)
        for method in ("music", "root_music", "esprit"):
            times = beside(partial(ours, method), doa_py(method, sensors), x)
            target = 2 if sensors >= 16 and method != "esprit" else 1
            yield compared(f"`{method}`, {sensors} sensors", times, target)


def batches() -> Iterator[Row]:
    x = scenes(16, 1000, 1000)
    for method, target in THROUGHPUT_TARGETS.items():
        times = beside(partial(ours, method), doa_py(method, 16), x, batched=True)
        yield compared(f"`{method}`, 1000 trials of 16 sensors", times, target)


def counting() -> Iterator[Row]:
    work, rng = partial(ours, "auto", sources=None), np.random.default_rng(0)
    times = beside(work, doa_py("auto", 16), scenes(16, 100, 1000))
    yield compared("`auto`, counting, ideal line of 16", times, 1 / 3)
    r = Case(line(8), (-25, 0, 30), (20, 10, 5), ALL).draw(1000, rng)[0]
    x, peer = snapshots_of(np.linalg.cholesky(1000 * r), 1000, rng), doa_py("auto", 8, 3)
    name = "`auto`, counting, 3 sources on 8 sensors with every fault"
    yield compared(name, beside(work, peer, x), 1 / 150)
    yield compared("the same, 1000 trials", beside(work, peer, x, batched=True), 1 / 25)


def on_a_ring() -> Iterator[Row]:
    """Beside the faster of pyArgus and doa-py. All are told the elevation."""
    positions, rng = ring(8, 0.6), np.random.default_rng(0)
    x = draw_snapshots(Case(positions, (0, 60), jitter=180).draw(1000, rng)[0], 1000, rng)
    from_covariance = pyargus_on_ring(8, 0.6)
    peers = [doa_py_on_ring(8, 0.6), lambda x: from_covariance(x @ x.conj().T)]
    peer = min(peers, key=lambda peer: each(peer, x))

    def work(x: Any) -> object:
        known: dict[str, Any] = {"sources": 2, "positions": positions, "elevation": 0}
        return sigdoa.estimate(sigdoa.covariance(x), 1000, method="music", **known).angles

    yield compared("`music`, ring of 8", beside(work, peer, x), 2)
    yield compared("the same, 1000 trials", beside(work, peer, x, batched=True), 10)


def planes() -> Iterator[Row]:
    for side in (4, 8, 16):
        case = Case(square(side), (0, 80), elevation=(30, 45), jitter=180)
        r, cells = case.draw(4, np.random.default_rng(0))[0], []
        for method, sources in [("music", 2), ("auto", 2), ("auto", None)]:
            known: dict[str, Any] = {"sources": sources, "method": method}
            work: Callable[[Any], object] = partial(
                sigdoa.estimate, snapshots=1000, positions=case.positions, **known
            )
            each(work, r[:1])  # which builds the array's tables
            cells.append(1e3 * each(work, r))
        yield [side**2, *cells]


def without_peers(folder: Path) -> Iterator[Row]:
    array = Array(sensors=16, spacing=0.5, fov=(-60, 60), snapshots=1000)
    label, model = Sigmoid(kind="sigmoid", grid_step=0.25, w=0.2), folder / "model.safetensors"
    untrained = TrainedModel(Architecture(), array, label)
    untrained.facts = {"off_grid": True}
    untrained.save(model)
    works: dict[str, Callable[[Any], object]] = {
        f"`{method}`": partial(ours, method)
        for method in ("bartlett", "mvdr", "ml", "sbl", "spice")
    }
    works["`esprit`, reading `std`"] = lambda x: (
        sigdoa.estimate(sigdoa.covariance(x), 1000, 0.5, 2, "esprit").std
    )
    works["an HMC-ViT's file"] = partial(ours, str(model))
    x, angles = scenes(16, 1000, 1000), np.linspace([-60, -58], [58, 60], 1000)
    cases: list[tuple[str, Callable[[Any], object], Any]] = [
        (name, work, x) for name, work in works.items()
    ]
    cases.append(("`crb`", partial(sigdoa.crb, snr_db=5), angles))
    for name, work, data in cases:
        yield [name, round(1e6 * each(work, data)), 1e6 * seconds(partial(work, data)) / len(data)]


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
    columns = ["From snapshots to angles", "sigdoa µs", "Peer µs", "Ratio", "Target", ""]
    rows = itertools.chain(one_call(), batches(), counting(), on_a_ring())
    show("Estimation", columns, rows)
    show("Milliseconds on a square", ["Sensors", "`music`", "`auto`", "Counting"], planes())
    with tempfile.TemporaryDirectory() as folder:
        columns = ["Work, 16 x 1000", "One call, µs", "In a batch of 1000, µs"]
        show("Without a peer", columns, without_peers(Path(folder)))
    columns = ["Scene", "Sensors", "Batch", "Count given: one call", "In a batch"]
    show(
        "Milliseconds per covariance",
        [*columns, "Counting: one call", "In a batch"],
        richer_models(),
    )
