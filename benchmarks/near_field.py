"""Near sources beside their bounds, and how often a plane wave is given a range."""

from collections.abc import Iterator

import numpy as np

import sigdoa
from benchmarks.faulty_arrays import ring, square
from benchmarks.responses import rms, stochastic_bound
from benchmarks.tables import Row, show, verdict
from sigdoa.model.directions import unit_vectors, wrapped
from sigdoa.model.simulation import draw_covariance, draw_gains
from sigdoa.support.batches import Batch

TRIALS, SNAPSHOTS = 200, 1000
# Positions, and the ranges that are drawn, in wavelengths
ARRAYS = {
    "line of 16": (np.outer(np.arange(16), [0, -0.5, 0]), (6, 150)),
    "line of 6": (np.outer(np.arange(6), [0, -0.5, 0]), (2, 8)),
    "ring of 10": (ring(10, 0.8), (1.5, 5)),
    "square of 25": (square(5), (3, 20)),
}


def _waves(positions: Batch, places: Batch) -> Batch:
    """From azimuth, elevation and range: [B, K, 3] -> [B, M, K]."""
    points = np.pad(positions - positions.mean(0), [(0, 0), (0, 3 - positions.shape[1])])
    sources = unit_vectors(places[..., 0], places[..., 1]) * places[..., 2:]
    paths = np.linalg.norm(sources[:, np.newaxis] - points[:, np.newaxis], axis=-1)
    return (
        places[:, np.newaxis, :, 2]
        / paths
        * np.exp(-2j * np.pi * (paths - places[:, np.newaxis, :, 2]))
    )


def _places(name: str, sources: int, trials: int, rng: np.random.Generator) -> Batch:
    is_line, shape = name.startswith("line"), (trials, sources)
    first = rng.uniform(-45, 5, (trials, 1)) if is_line else rng.uniform(-170, 70, (trials, 1))
    azimuths = first + (40 if is_line else 100) * np.arange(sources)
    nearest, furthest = np.log(ARRAYS[name][1])
    heights = np.zeros(shape) if is_line else rng.uniform(20, 55, shape)
    return np.stack([azimuths, heights, np.exp(rng.uniform(nearest, furthest, shape))], axis=-1)


def efficiency(seed: int) -> Iterator[Row]:
    """Each error is divided by its own bound, over the trials that were counted right."""
    for name, (positions, _) in ARRAYS.items():
        for sources, snr_db in (1, 0), (1, 20), (2, 10):
            rng = np.random.default_rng([seed, snr_db, *name.encode()])
            places, size = _places(name, sources, TRIALS, rng), 10 ** (snr_db / 20)
            waves, free = size * _waves(positions, places), [0, 2] if "line" in name else [0, 1, 2]
            slopes = [
                (size * _waves(positions, places + 1e-6 * way) - waves) / 1e-6
                for way in np.eye(3)[free]
            ]
            bounds = stochastic_bound(waves, np.stack(slopes, axis=-1), SNAPSHOTS)
            r = draw_covariance(waves @ waves.conj().mT + np.eye(len(positions)), SNAPSHOTS, rng)
            found = sigdoa.estimate(r, SNAPSHOTS, positions=positions)
            right = found.count == sources
            angle = (wrapped(found.angles[:, :sources] - places[..., 0]) / bounds[..., 0])[right]
            reach = ((found.range[:, :sources] - places[..., 2]) / bounds[..., -1])[right]
            ratios, ranged = (
                (rms(angle), rms(reach[np.isfinite(reach)])),
                float(np.isfinite(reach).mean()),
            )
            met = max(ratios) <= 1.3 and right.mean() >= 0.95
            yield [name, sources, snr_db, *ratios, float(right.mean()), ranged, verdict(met)]


def false_ranges(seed: int) -> Iterator[Row]:
    for name, (positions, _) in ARRAYS.items():
        shares = []
        for gain_db, phase_deg in (0, 0), (0.5, 5):
            rng = np.random.default_rng([seed, *name.encode()])
            places = _places(name, 2, 2 * TRIALS, rng) * [1, 1, 1e7]
            gains = draw_gains((len(places), len(positions), 1), gain_db, phase_deg, rng)
            waves = gains * _waves(positions, places) * 10 ** rng.uniform(0, 1, (len(places), 1, 1))
            r = draw_covariance(waves @ waves.conj().mT + np.eye(len(positions)), SNAPSHOTS, rng)
            found = sigdoa.estimate(r, SNAPSHOTS, positions=positions)
            shares.append(float(np.isfinite(found.range).sum() / found.count.sum()))
        yield [name, *shares, verdict(max(shares) <= 0.02)]


def main(seed: int) -> None:
    columns = ["Array", "Sources", "SNR in dB", "Angle", "Range", "Counted", "Given a range", ""]
    show("RMSE over the bound in the near field", columns, efficiency(seed))
    columns = ["Array", "Ideal", "With sensor errors", ""]
    show("Share of plane waves that get a range", columns, false_ranges(seed))
