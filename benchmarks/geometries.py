"""`auto` beside the bound on arrays of every kind, and beside pyArgus on a ring."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

import sigdoa
from benchmarks.faulty_arrays import NESTED, Case, ring, square
from benchmarks.peers import pyargus_on_ring
from benchmarks.tables import Row, show, verdict
from sigdoa.evaluation.scores import completed, resolved
from sigdoa.model.directions import wrapped
from sigdoa.support.batches import Batch

TRIALS = 400
CLOUD = np.random.default_rng(1).uniform(-0.7, 0.7, (10, 3))
COPRIME = np.array([0, 3, 5, 6, 9, 10, 12, 15, 20, 25]) / 2
SCENES: dict[str, tuple[Batch, tuple[float, ...], tuple[float, ...] | float]] = {
    "nested, 6": (NESTED, (-35, 0, 30), 0),
    "nested, 6, eight sources": (NESTED, tuple(range(-49, 50, 14)), 0),
    "coprime, 10": (COPRIME, (-35, 0, 30), 0),
    "ring of 8": (ring(8, 0.6), (0, 110), (25, 50)),
    "square of 16": (square(4), (0, 110, 220), (25, 40, 55)),
    "cloud of 10": (CLOUD, (0, 110, 220), (-30, 10, 50)),
}


def efficiency(seed: int) -> Iterator[Row]:
    """The RMSE is over the trials that were counted right."""
    for name, (positions, angles, elevation) in SCENES.items():
        is_line, sources = positions.ndim == 1, len(angles)
        for snr_db in (0, 10, 20):
            case = Case(
                positions, angles, snr_db, elevation=elevation, jitter=4 if is_line else 180
            )
            r, truth, up = case.draw(
                TRIALS // (1 + (sources > 4)), np.random.default_rng([seed, snr_db])
            )
            found = sigdoa.estimate(r, case.snapshots, positions=positions)
            right, errors = np.flatnonzero(found.count == sources), []
            for trial in right:
                turn = wrapped(found.angles[trial, :sources] - truth[trial, :, np.newaxis])
                order = linear_sum_assignment(np.abs(turn))[1]
                height = (
                    [] if found.elevation is None else [found.elevation[trial, order] - up[trial]]
                )
                errors.append([turn[range(sources), order], *height])
            known: dict[str, Any] = {
                "positions": positions,
                "elevation": None if is_line else up[right],
            }
            bound = sigdoa.crb(truth[right], snr_db, model="uncorrelated", **known)
            bound = bound.reshape(len(right), sources, -1)
            ratios = np.sqrt(
                np.square(errors).mean((0, 2)) / np.square(bound).mean((0, 1))
            ).tolist()
            counted = len(right) / len(r)
            yield [
                name,
                snr_db,
                counted,
                *[*ratios, ""][:2],
                verdict(counted >= 0.95 and max(ratios) <= 1.2),
            ]


def resolution(seed: int) -> Iterator[Row]:
    """The least separation at which 90 % are resolved. Both are told the count and elevation."""
    positions = ring(5, 0.4)
    for snr_db in (0, 10):
        needed: dict[str, float] = {}
        for separation in np.geomspace(1, 64, 25):
            case = Case(positions, (0, separation), snr_db, jitter=100)
            r, truth, _ = case.draw(60, np.random.default_rng([seed, snr_db]))
            for name in sorted({"auto", "pyArgus"} - needed.keys()):
                if name == "auto":
                    angles = sigdoa.estimate(
                        r, 1000, sources=2, positions=positions, elevation=0
                    ).angles
                elif "auto" in needed:  # its scan is slow, and cannot change the verdict sooner
                    angles = np.array(list(map(pyargus_on_ring(5, 0.4), r)))
                else:
                    continue
                if resolved(completed(angles, truth, 0), truth).mean() >= 0.9:
                    needed[name] = separation
        ratio = needed["auto"] / needed["pyArgus"]
        yield [snr_db, needed["auto"], needed["pyArgus"], ratio, verdict(ratio <= 0.5)]


def main(seed: int) -> None:
    columns = ["Array", "SNR, dB", "Counted right", "RMSE / bound", "In elevation", "Target"]
    show("Separated sources", columns, efficiency(seed))
    columns = ["SNR, dB", "`auto`", "pyArgus's MUSIC", "Ratio", "Target"]
    show("Degrees needed to resolve a pair on a ring of five", columns, resolution(seed))
