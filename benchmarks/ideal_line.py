"""`auto` on a uniform line of 16 sensors, mostly without faults."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import sigdoa
from benchmarks.estimation import ERRORS, line_covariance
from benchmarks.tables import Row, show, verdict
from sigdoa.evaluation.scenes import Scene
from sigdoa.evaluation.scores import completed, resolved, rmse
from sigdoa.evaluation.trials import Trials
from sigdoa.model.placing import place_sources
from sigdoa.model.simulation import draw_covariance, draw_gains
from sigdoa.support.batches import Batch
from sigdoa.support.settings import Array

TRIALS, SNAPSHOTS, SPACING = 1000, 1000, 0.5


@dataclass(frozen=True)
class Case:
    name: str
    separation: float
    snr_db: float
    scene: dict[str, Any] = field(default_factory=dict)
    max_rmse: float = np.inf
    max_over_bound: float = np.inf
    min_resolved: float = 0.0
    equal_power: bool = False
    sensors: int = 16

    def draw(self, seed: int) -> tuple[Trials, Batch]:
        array = Array(sensors=self.sensors, spacing=SPACING, fov=(-60, 60), snapshots=SNAPSHOTS)
        scene = Scene(separation=self.separation, snr_db=self.snr_db, **self.scene)
        trials = Trials(array, scene, TRIALS, seed)
        return trials, np.concatenate(list(trials.covariances()))


SPREAD = {"snr_spread_db": 3}
TARGETS = [
    Case("2°, 5 ± 3 dB", 2, 5, SPREAD, 0.094, min_resolved=0.99),
    Case("1°, 5 ± 3 dB", 1, 5, SPREAD, 0.136, min_resolved=0.99),
    Case("1°, 0 ± 3 dB", 1, 0, SPREAD, 0.166, min_resolved=0.99),
    Case("0.5°, 5 ± 3 dB", 0.5, 5, SPREAD, min_resolved=0.95),
    Case("0.25°, 10 ± 3 dB", 0.25, 10, SPREAD, min_resolved=0.95),
    Case("2°, -10 ± 3 dB", 2, -10, SPREAD, 0.391, min_resolved=0.95),
    *(Case(f"20°, {snr} dB", 20, snr, max_over_bound=1.12) for snr in range(-15, 31, 5)),
    Case("20°, -20 dB", 20, -20, {}, 5.46, min_resolved=0.97),
    Case("5°, 20 and 0 dB", 5, 0, {"power_difference_db": 20}, 0.0544),
    Case("5°, 5 dB, correlation 0.9", 5, 5, {"correlation": 0.9}, 0.0412),
    Case("10°, 5 dB, coherent", 10, 5, {"correlation": 1}, 0.0331),
    Case("2°, 10 dB, sensor errors", 2, 10, ERRORS, 0.145, min_resolved=0.99),
    Case("`equal_power`: 2°, 5 dB", 2, 5, {}, 0.0383, min_resolved=0.99, equal_power=True),
    Case("`equal_power`: 1°, -5 dB", 1, -5, {}, 0.113, min_resolved=0.98, equal_power=True),
]
UNEQUAL = [
    Case(f"{gap}°, {weak + step} and {weak} dB", gap, weak, {"power_difference_db": step})
    for gap, weak, step in [
        (1, 0, 15),
        (1, 0, 30),
        (2, 0, 10),
        (2, 0, 20),
        (2, 0, 30),
        (2, -5, 10),
        (5, -15, 20),
        (20, -20, 20),
    ]
]
OTHER_SCENES = [
    *(
        Case(f"{m} sensors, {32 / m:.2g}°, 5 ± 3 dB", 32 / m, 5, SPREAD, sensors=m)
        for m in (4, 5, 11, 12, 32, 48)
    ),
    *(Case(f"2°, 5 dB, correlation {c}", 2, 5, {"correlation": c}) for c in (0.1, 0.3, 0.9)),
]


def scores(angles: Any, trials: Trials) -> tuple[float, float]:
    filled, truth = completed(angles, trials.angles, 0), trials.angles
    return rmse(filled, truth), float(resolved(filled, truth).mean())


def bound(trials: Trials) -> float:
    sensors, correlation = trials.array.sensors, trials.scene.correlation
    bounds = sigdoa.crb(trials.angles, trials.snr_db, sensors, SNAPSHOTS, SPACING, correlation)
    return float(np.sqrt(np.mean(bounds**2)))


def paired(r: Batch, **options: Any) -> Any:
    return sigdoa.estimate(r, SNAPSHOTS, SPACING, 2, **options).angles


def targets(seed: int) -> Iterator[Row]:
    for case in TARGETS:
        trials, r = case.draw(seed)
        error, share = scores(paired(r, equal_power=case.equal_power), trials)
        limit = min(case.max_rmse, case.max_over_bound * bound(trials))
        met = error <= limit and share >= case.min_resolved
        wanted = ["" if limit == np.inf else limit, share, case.min_resolved or ""]
        yield [case.name, bound(trials), error, *wanted, verdict(met)]


def beside_ml(cases: list[Case], seed: int) -> Iterator[Row]:
    for case in cases:
        trials, r = case.draw(seed)
        rival, error = (scores(paired(r, method=method), trials)[0] for method in ("ml", "auto"))
        ratio = error / max(rival, bound(trials))
        yield [case.name, bound(trials), rival, error, ratio, verdict(ratio <= 1.4)]


def observed(angles: Batch, snr_db: Batch, errors: bool, rng: np.random.Generator) -> Batch:
    gain_db, phase_deg = ERRORS.values()
    gains = draw_gains((len(angles), 16), gain_db, phase_deg, rng) if errors else None
    return draw_covariance(line_covariance(angles, snr_db, 16, gains), SNAPSHOTS, rng)


def counts(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng([seed, *b"counts"])

    def counted(r: Batch) -> Any:
        return sigdoa.estimate(r, SNAPSHOTS, SPACING).count

    def spaced(sources: int, gap: float, snr_db: float, errors: bool = False) -> Batch:
        first = rng.uniform(-59, 59 - gap * max(sources - 1, 0), (TRIALS, 1))
        angles = first + gap * np.arange(sources)
        return observed(angles, np.full(angles.shape, float(snr_db)), errors, rng)

    right = float((counted(TARGETS[3].draw(seed)[1]) == 2).mean())
    yield ["right at 0.5°, 5 ± 3 dB", right, "≥ 0.9", verdict(right >= 0.9)]
    yield ["right with six sources 8° apart, 5 dB", (counted(spaced(6, 8, 5)) == 6).mean(), "", ""]
    scenes = [("noise alone", 0, 0, False, 0.01)]
    scenes += [(f"one source at {snr} dB", 1, snr, False, 0.01) for snr in (-10, 10, 30, 60)]
    scenes += [("one source at 30 dB, sensor errors", 1, 30, True, 0.05)]
    for name, sources, snr_db, errors, limit in scenes:
        false = float((counted(spaced(sources, 0, snr_db, errors)) > sources).mean())
        yield [f"false source: {name}", false, f"≤ {limit}", verdict(false <= limit)]


def coverage(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng([seed, *b"coverage"])
    for errors in (False, True):
        separations = np.exp(rng.uniform(np.log(0.5), np.log(20), TRIALS))
        angles = place_sources(separations[:, np.newaxis], (-59, 59), rng)
        difference = rng.uniform(-10, 10, (TRIALS, 1))
        weaker = rng.uniform(-10, 20 - np.abs(difference))
        snr_db = weaker + np.maximum(difference * [1, -1], 0)
        found = sigdoa.estimate(observed(angles, snr_db, errors, rng), SNAPSHOTS, SPACING, 2)
        inside = np.abs(found.angles - angles) <= 2 * found.std
        share = float(inside.mean())
        name = "with sensor errors" if errors else "perfect array"
        yield [name, share, inside.all(-1).mean(), verdict(0.9 <= share <= 0.99)]


def main(seed: int) -> None:
    columns = ["Scene", "Bound", "RMSE", "At most", "Resolved", "At least", "Target"]
    show("Count given", columns, targets(seed))
    show("Count not given", ["Measure", "Share", "Wanted", "Target"], counts(seed))
    columns = ["Population", "Angles within 2 deviations", "Both of a pair", "Target"]
    show("Deviations", columns, coverage(seed))
    columns = ["Scene", "Bound", "`ml`", "`auto`", "Ratio", "Target"]
    show("Unequal pairs", columns, beside_ml(UNEQUAL, seed))
    show("Other scenes", columns, beside_ml(OTHER_SCENES, seed))
