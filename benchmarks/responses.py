"""Rings whose antennas are not ideal, with a table of 10° steps, beside the bound."""

from collections.abc import Callable, Iterator

import numpy as np

import sigdoa
from benchmarks.faulty_arrays import ring
from benchmarks.tables import Row, show, verdict
from sigdoa.model.directions import unit_vectors, wrapped
from sigdoa.model.simulation import complex_normal, draw_covariance
from sigdoa.support.batches import Batch

TRIALS, SNAPSHOTS, SENSORS = 400, 1000, 6
Pattern = Callable[[Batch], Batch]  # degrees [..., K] -> [..., M, K]
_PLACES = ring(SENSORS, 0.5)[:, :2]


def _ideal(angles: Batch) -> Batch:
    return np.exp(2j * np.pi * _PLACES @ unit_vectors(angles, 0.0)[..., :2].mT)


def _directional(angles: Batch) -> Batch:
    facing = _PLACES @ unit_vectors(angles, 0.0)[..., :2].mT / 0.5
    return (0.6 + 0.4 * facing) ** 2 * _ideal(angles)


def _mounted(angles: Batch) -> Batch:
    """A mast beside the ring scatters each wave toward every antenna."""
    mast = np.array([0.9, 0.4])
    reach = np.linalg.norm(_PLACES - mast, axis=-1, keepdims=True)
    arriving = np.exp(2j * np.pi * unit_vectors(angles, 0.0)[..., :2] @ mast)[..., np.newaxis, :]
    return _ideal(angles) + 0.3 * np.exp(-2j * np.pi * reach) / np.sqrt(reach) * arriving


def _coupled(angles: Batch) -> Batch:
    gaps = np.linalg.norm(_PLACES[:, np.newaxis] - _PLACES, axis=-1)
    coupling = 0.15 * np.exp(-2j * np.pi * gaps) / np.where(gaps > 0, gaps, 0.15)
    return coupling @ _ideal(angles)


PATTERNS: dict[str, Pattern] = {
    "directional": _directional,
    "mounted": _mounted,
    "coupled": _coupled,
}


def stochastic_bound(waves: Batch, slopes: Batch, snapshots: int) -> Batch:
    """Of P parameters for each source, in unit noise: [B, M, K], [B, M, K, P] -> [B, K, P].

    It comes from the true response alone (Stoica and Nehorai, 1990), not from sigdoa's.
    """
    batch, sensors, sources, each = slopes.shape
    flat, exact = slopes.reshape(batch, sensors, -1), waves @ waves.conj().mT + np.eye(sensors)
    outside = flat - waves @ (np.linalg.pinv(waves) @ flat)
    signal = (waves.conj().mT @ np.linalg.solve(exact, waves)).repeat(each, 1).repeat(each, 2)
    information = 2 * snapshots * (outside.conj().mT @ outside * signal.mT).real
    return np.sqrt(np.linalg.inv(information).diagonal(0, 1, 2)).reshape(batch, sources, each)


def rms(values: Batch) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def efficiency(seed: int) -> Iterator[Row]:
    steps = np.arange(-180.0, 180, 10)
    for name, pattern in PATTERNS.items():
        rng = np.random.default_rng([seed, *name.encode()])
        phases = np.sign(complex_normal((len(steps), 1), rng))
        table = {"angle_deg": steps, "response": pattern(steps).T * phases}
        for snr_db in (0, 10, 20):
            truth = wrapped(
                rng.uniform(-180, 180, (TRIALS, 1)) + rng.uniform([0, 40], [0, 180], (TRIALS, 2))
            )
            size = 10 ** (snr_db / 20) / rms(np.abs(pattern(steps)))
            waves, slopes = (
                size * pattern(truth),
                size * (pattern(truth + 1e-6) - pattern(truth)) / 1e-6,
            )
            r = draw_covariance(waves @ waves.conj().mT + np.eye(SENSORS), SNAPSHOTS, rng)
            bound = rms(stochastic_bound(waves, slopes[..., np.newaxis], SNAPSHOTS))
            ratios = []
            for method in ("auto", "ml", "music"):
                found = sigdoa.estimate(
                    r, SNAPSHOTS, sources=2, method=method, response=table
                ).angles
                errors = np.abs(wrapped(found[:, np.newaxis] - truth[..., np.newaxis])).min(-1)
                ratios.append(rms(errors) / bound)
            counted = float((sigdoa.estimate(r, SNAPSHOTS, response=table).count == 2).mean())
            yield [
                name,
                snr_db,
                bound,
                *ratios,
                counted,
                verdict(ratios[0] <= 1.3 and counted >= 0.95),
            ]


def main(seed: int) -> None:
    columns = ["Ring", "SNR in dB", "Bound", "`auto`", "`ml`", "`music`", "Counted", ""]
    show("RMSE over the bound, with a table", columns, efficiency(seed))
