"""`auto` against its accuracy targets, and with each of its parts removed.

Usage: python -m benchmarks.accuracy [SEED]
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

import sigdoa
from benchmarks.estimation import ERRORS
from benchmarks.tables import Row, show, verdict
from sigdoa.estimators.auto import starts
from sigdoa.estimators.batching import run_batch
from sigdoa.estimators.ml import maximum_likelihood
from sigdoa.estimators.subspace import esprit
from sigdoa.model.array import Array
from sigdoa.model.band import Band
from sigdoa.model.simulation import draw_covariance, draw_gains, exact_covariance, place_pairs
from sigdoa.evaluation.scenes import Scene
from sigdoa.evaluation.scores import completed, resolved, rmse
from sigdoa.evaluation.trials import Trials

TRIALS, SNAPSHOTS, SPACING = 1000, 1000, 0.5
SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 2027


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

    def draw(self) -> tuple[Trials, Tensor]:
        array = Array(sensors=self.sensors, spacing=SPACING, fov=(-60, 60), snapshots=SNAPSHOTS)
        scene = Scene(separation=self.separation, snr_db=self.snr_db, **self.scene)
        trials = Trials(array, scene, TRIALS, SEED)
        return trials, torch.cat(list(trials.covariances()))


SPREAD = {"snr_spread_db": 3}
TARGETS = [
    Case("2°, 5 ± 3 dB", 2, 5, SPREAD, 0.095, min_resolved=0.99),
    Case("1°, 5 ± 3 dB", 1, 5, SPREAD, 0.12, min_resolved=0.99),
    Case("1°, 0 ± 3 dB", 1, 0, SPREAD, 0.16, min_resolved=0.99),
    Case("0.5°, 5 ± 3 dB", 0.5, 5, SPREAD, 0.08, min_resolved=0.99),
    Case("0.25°, 10 ± 3 dB", 0.25, 10, SPREAD, min_resolved=0.95),
    Case("2°, -10 ± 3 dB", 2, -10, SPREAD, 0.45, min_resolved=0.95),
    *(Case(f"20°, {snr} dB", 20, snr, max_over_bound=1.1) for snr in range(-15, 31, 5)),
    Case("20°, -20 dB", 20, -20, min_resolved=0.97),
    Case("5°, 20 and 0 dB", 5, 0, {"power_difference_db": 20}, max_over_bound=1.2),
    Case("5°, 5 dB, correlation 0.9", 5, 5, {"correlation": 0.9}, max_over_bound=1.5),
    Case("10°, 5 dB, coherent", 10, 5, {"correlation": 1}, max_over_bound=1.5),
    Case("2°, 10 dB, sensor errors", 2, 10, ERRORS, 0.2, min_resolved=0.99),
    Case("`equal_power`: 2°, 5 dB", 2, 5, {}, 0.04, min_resolved=0.99, equal_power=True),
    Case("`equal_power`: 1°, -5 dB", 1, -5, {}, 0.12, min_resolved=0.98, equal_power=True),
]
OTHER_SCENES = [
    *(
        Case(f"{m} sensors, {32 / m:.2g}°, 5 ± 3 dB", 32 / m, 5, SPREAD, sensors=m)
        for m in (4, 5, 11, 12, 32, 48)
    ),
    *(
        Case(f"{gap}°, {weak + step} and {weak} dB", gap, weak, {"power_difference_db": step})
        for gap, weak, step in [(2, 0, 10), (2, 0, 20), (2, -5, 10), (5, -15, 20), (20, -20, 20)]
    ),
    *(Case(f"2°, 5 dB, correlation {c}", 2, 5, {"correlation": c}) for c in (0.1, 0.3, 0.9)),
]
ABLATED = [TARGETS[index] for index in (0, 2, 3, 5, 10, 16, 17, 19)]


def scores(angles: Any, trials: Trials) -> tuple[float, float]:
    filled, truth = completed(angles, 0), trials.angles.numpy()
    return rmse(filled, truth), float(resolved(filled, truth).mean())


def bound(trials: Trials) -> float:
    sensors, correlation = trials.array.sensors, trials.scene.correlation
    bounds = sigdoa.crb(trials.angles, trials.snr_db, sensors, SNAPSHOTS, SPACING, correlation)
    return float(np.sqrt(np.mean(bounds**2)))


def paired(r: Tensor, **options: Any) -> Any:
    return sigdoa.estimate(r, SNAPSHOTS, SPACING, 2, **options).angles


def targets() -> Iterator[Row]:
    for case in TARGETS:
        trials, r = case.draw()
        error, share = scores(paired(r, equal_power=case.equal_power), trials)
        limit = min(case.max_rmse, case.max_over_bound * bound(trials))
        met = error <= limit and share >= case.min_resolved
        wanted = ["" if limit == np.inf else limit, share, case.min_resolved or ""]
        yield [case.name, bound(trials), error, *wanted, verdict(met)]


def other_scenes() -> Iterator[Row]:
    for case in OTHER_SCENES:
        trials, r = case.draw()
        rivals = [paired(r, method="ml"), paired(r, method="root_music", forward_backward=True)]
        best = min(scores(angles, trials)[0] for angles in rivals)
        error = scores(paired(r), trials)[0]
        yield [case.name, bound(trials), best, error, error / max(best, bound(trials))]


def observed(angles: Tensor, snr_db: Tensor, errors: bool, rng: np.random.Generator) -> Tensor:
    gain_db, phase_deg = ERRORS.values()
    gains = draw_gains((len(angles), 16), gain_db, phase_deg, rng) if errors else None
    return draw_covariance(exact_covariance(angles, snr_db, 16, SPACING, 0, gains), SNAPSHOTS, rng)


def counts() -> Iterator[Row]:
    rng = np.random.default_rng([SEED, *b"counts"])

    def counted(r: Tensor) -> Any:
        return sigdoa.estimate(r, SNAPSHOTS, SPACING).count

    def spaced(sources: int, gap: float, snr_db: float, errors: bool = False) -> Tensor:
        first = rng.uniform(-59, 59 - gap * max(sources - 1, 0), (TRIALS, 1))
        angles = torch.from_numpy(first + gap * np.arange(sources))
        return observed(angles, torch.full_like(angles, snr_db), errors, rng)

    right = float((counted(TARGETS[3].draw()[1]) == 2).mean())
    yield ["right at 0.5°, 5 ± 3 dB", right, "≥ 0.95", verdict(right >= 0.95)]
    yield ["right with six sources 8° apart, 5 dB", (counted(spaced(6, 8, 5)) == 6).mean(), "", ""]
    scenes = [("noise alone", 0, 0, False, 0.01)]
    scenes += [(f"one source at {snr} dB", 1, snr, False, 0.01) for snr in (-10, 10, 30, 60)]
    scenes += [("one source at 30 dB, sensor errors", 1, 30, True, 0.05)]
    for name, sources, snr_db, errors, limit in scenes:
        false = float((counted(spaced(sources, 0, snr_db, errors)) > sources).mean())
        yield [f"false source: {name}", false, f"≤ {limit}", verdict(false <= limit)]


def coverage() -> Iterator[Row]:
    rng = np.random.default_rng([SEED, *b"coverage"])
    for errors in (False, True):
        separations = torch.from_numpy(np.exp(rng.uniform(np.log(0.5), np.log(20), TRIALS)))
        angles = place_pairs(separations, (-59, 59), rng)
        difference = rng.uniform(-10, 10, (TRIALS, 1))
        weaker = rng.uniform(-10, 20 - np.abs(difference))
        snr_db = torch.from_numpy(weaker + np.maximum(difference * [1, -1], 0))
        found = sigdoa.estimate(observed(angles, snr_db, errors, rng), SNAPSHOTS, SPACING, 2)
        inside = np.abs(found.angles - angles.numpy()) <= 2 * found.std
        share = float(inside.mean())
        name = "with sensor errors" if errors else "perfect array"
        yield [name, share, inside.all(-1).mean(), verdict(0.9 <= share <= 0.99)]


def ablation() -> Iterator[Row]:
    def network_alone(r: Tensor) -> Any:
        estimator = lambda problem: (starts.network_directions(problem, 2), None)  # noqa: E731
        return run_batch(estimator, r, SNAPSHOTS, Band.of(SPACING)).angles

    def starting_from(start: object) -> Callable[[Tensor], Any]:
        return patch.object(starts, "network_directions", start)(paired)

    variants = [network_alone, starting_from(esprit), starting_from(maximum_likelihood), paired]
    seconds = np.zeros(len(variants))
    for case in ABLATED:
        trials, r = case.draw()
        cells = []
        for number, variant in enumerate(variants):
            started = time.perf_counter()
            cells.append("{:.3g} / {:.3f}".format(*scores(variant(r), trials)))
            seconds[number] += time.perf_counter() - started
        yield [case.name, *cells]
    yield ["µs per trial, mean", *(round(1e6 * s / TRIALS / len(ABLATED)) for s in seconds)]


def main() -> None:
    columns = ["Scene", "Bound", "RMSE", "At most", "Resolved", "At least", "Target"]
    show("Count given", columns, targets())
    show("Count not given", ["Measure", "Share", "Wanted", "Target"], counts())
    columns = ["Population", "Angles within 2 deviations", "Both of a pair", "Target"]
    show("Deviations", columns, coverage())
    show("Other scenes", ["Scene", "Bound", "Best classical", "`auto`", "Ratio"], other_scenes())
    columns = ["Network alone", "Likelihood from ESPRIT", "Likelihood from a search", "Both"]
    show("Ablation", ["Scene", *columns], ablation())


if __name__ == "__main__":
    main()
