"""Arrays with the faults of real ones, and whether `auto`'s trusted answers on them are right.

The simulation shares only the Wishart draw with sigdoa, so it also checks the conventions.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

import sigdoa
from benchmarks.tables import Row, show, verdict
from sigdoa.model.simulation import complex_normal, draw_covariance
from sigdoa.support.batches import Batch


def line(sensors: int, spacing: float = 0.5) -> Batch:
    return spacing * np.arange(sensors)


def ring(sensors: int, radius: float) -> Batch:
    points = radius * np.exp(2j * np.pi * np.arange(sensors) / sensors)
    return np.column_stack([points.real, points.imag])


def square(side: int) -> Batch:
    return np.array([(x / 2, y / 2) for x in range(side) for y in range(side)])


NESTED = np.array([0, 1, 2, 3, 7, 11]) / 2


@dataclass(frozen=True)
class Faults:
    """The first four are rms values."""

    gain_db: float = 0
    phase_deg: float = 0
    position: float = 0  # wavelengths
    noise_level_db: float = 0
    coupling: float = 0  # between nearest sensors, falling as 1 / distance
    crosstalk: float = 0  # the noise's correlation between nearest sensors
    diffuse: float = 0  # isotropic noise, over the sensors' own
    wiring: tuple[int, ...] = ()  # the sensor on each channel


@dataclass(frozen=True)
class Case:
    positions: Batch
    angles: tuple[float, ...]
    snr_db: tuple[float, ...] | float = 10
    faults: Faults = field(default_factory=Faults)
    elevation: tuple[float, ...] | float = 0
    echo: tuple[float, float] | None = None  # of the first source: degrees away, and dB
    jitter: float = 15  # degrees by which each trial may shift all angles
    snapshots: int = 1000
    told_count: bool = False
    widest: float = 1  # the largest deviation that is of use, in degrees
    least_useful: float = 0.9
    most_wrong: float = 0.03

    def draw(self, trials: int, rng: np.random.Generator) -> tuple[Batch, Batch, Batch]:
        """Covariances, and every path's angle and elevation [trials, paths]. An echo comes last."""
        faults, sensors, sources = self.faults, len(self.positions), len(self.angles)
        angles = np.add(self.angles, rng.uniform(-self.jitter, self.jitter, (trials, 1)))
        up = np.broadcast_to(self.elevation, angles.shape)
        amplitudes = np.eye(sources, dtype=complex) * np.power(10, np.divide(self.snr_db, 20))
        amplitudes = np.tile(amplitudes, (trials, 1, 1))
        if self.echo:
            angles, up = np.c_[angles, angles[:, 0] + self.echo[0]], np.c_[up, up[:, 0]]
            turn = np.sign(complex_normal((trials, 1, 1), rng)) * 10 ** (self.echo[1] / 20)
            amplitudes = np.concatenate([amplitudes, turn * amplitudes[:, :1]], axis=1)

        nominal = np.zeros((sensors, 3))
        nominal[:, : self.positions.size // sensors] = self.positions.reshape(sensors, -1)
        actual = nominal + rng.normal(0, faults.position, (trials, sensors, 3)) * [1, 1, 0]
        around, height = np.deg2rad(angles + 90 * (self.positions.ndim == 1)), np.deg2rad(up)
        flat = np.cos(height) * np.exp(1j * around)
        response = np.exp(2j * np.pi * actual @ np.stack([flat.real, flat.imag, np.sin(height)], 1))

        distance = np.linalg.norm(nominal - nominal[:, np.newaxis], axis=-1)
        hops = distance / np.sort(distance)[:, 1].min()
        leak = np.exp(-2j * np.pi * distance) / np.where(hops > 0, hops, np.inf)
        coupled = (
            np.eye(sensors) + faults.coupling * np.sign(complex_normal((trials, 1, 1), rng)) * leak
        )
        gain, phase, level = rng.normal(size=(3, trials, sensors, 1))
        gains = 10 ** (faults.gain_db * gain / 20) * np.exp(
            1j * np.deg2rad(faults.phase_deg) * phase
        )
        signal, level = (
            gains * (coupled @ response @ amplitudes),
            10 ** (faults.noise_level_db * level / 20),
        )
        noise = level * faults.crosstalk**hops * level.mT + faults.diffuse * np.sinc(2 * distance)
        exact, order = signal @ signal.conj().mT + noise, list(faults.wiring or range(sensors))
        return draw_covariance(exact[:, order][..., order], self.snapshots, rng), angles, up


class Outcome(NamedTuple):
    wrong: float  # trusted, yet a report or a source has no partner within four deviations
    useful: float  # trusted and right, with every source resolved, sharp and unambiguous
    flagged: float
    sigmas: Batch  # how many deviations off each trusted report is


def outcome(case: Case, trials: int, rng: np.random.Generator) -> Outcome:
    (r, angles, up), sources = case.draw(trials, rng), len(case.angles)
    count = sources if case.told_count else None
    found = sigdoa.estimate(r, case.snapshots, sources=count, positions=case.positions)

    def between(first: Batch, second: Batch) -> Batch:
        return np.abs(
            np.angle(np.exp(1j * np.deg2rad(first[..., None] - second[:, None])), deg=True)
        )

    errors = between(found.angles, angles)  # [trials, reports, paths]
    if found.elevation is None or found.elevation_std is None:
        other_end = np.minimum(errors, between(-found.angles, angles))
        sigmas = np.where(found.ambiguous[..., None], other_end, errors) / found.std[..., None]
    else:
        heights = between(found.elevation, up) / found.elevation_std[..., None]
        sigmas = np.maximum(errors / found.std[..., None], heights)
    nearest = between(angles[:, :sources], angles[:, :sources]) + 360 * np.eye(sources)
    wrong, useful, pooled = 0, 0, [np.empty(0)]
    for trial in np.flatnonzero(found.fits):
        reported = found.count[trial]
        own = sigmas[trial, :reported]
        reports, paths = linear_sum_assignment(np.minimum(own, 1000) ** 2)
        pooled.append(own[reports, paths])
        seen = (own[:, :sources] <= 4).any(0).all()
        if not seen or len(reports) < reported or (pooled[-1] > 4).any():
            wrong += 1
            continue
        reports, paths = reports[paths < sources], paths[paths < sources]
        resolved = (
            len(paths) == sources
            and (2 * errors[trial, reports, paths] < nearest[trial, paths].min(-1)).all()
        )
        useful += (
            resolved
            and np.nanmax(found.std[trial]) <= case.widest
            and not found.ambiguous[trial].any()
        )
    return Outcome(
        wrong / trials, useful / trials, 1 - float(np.mean(found.fits)), np.concatenate(pooled)
    )


ERRORS = Faults(gain_db=0.5, phase_deg=5)
ALL = replace(ERRORS, position=0.005, noise_level_db=1, coupling=0.05, crosstalk=0.1)
PAIR = (-10, 20)
LINES = {
    "no fault": Case(line(8), PAIR, widest=0.06, least_useful=0.97),
    "30 and 0 dB, 1° apart": Case(line(16), (10, 11), (30, 0), widest=0.7, least_useful=0.55),
    "15 and 0 dB, 1° apart": Case(line(16), (10, 11), (15, 0), widest=0.8, least_useful=0.55),
    "0 and -20 dB, told the count": Case(
        line(16), (10, 30), (0, -20), told_count=True, widest=2, least_useful=0.4, most_wrong=0.05
    ),
    "only noise, told of one source": Case(line(8), (0,), -99, told_count=True, least_useful=0),
    "a source at 88°": Case(line(8), (88,), 0, jitter=1, least_useful=0),
    "crosstalk of 0.1": Case(line(8), (20,), 10, Faults(crosstalk=0.1), widest=0.2),
    "crosstalk of 0.5": Case(line(8), PAIR, 10, Faults(crosstalk=0.5), widest=0.5),
    "diffuse noise": Case(line(8, 0.25), (20,), 10, Faults(diffuse=1), widest=0.5),
    "diffuse noise, 10 and -5 dB": Case(
        line(8, 0.35), (-15, 20), (10, -5), Faults(diffuse=1), widest=2, least_useful=0.8
    ),
    "coupling of -20 dB": Case(line(8), PAIR, 10, Faults(coupling=0.1)),
    "coupling of -20 dB, 4 sensors": Case(
        line(4), (-20, 25), 10, Faults(coupling=0.1), widest=3, least_useful=0.6, most_wrong=0.1
    ),
    "sensors 0.01 wavelengths astray": Case(line(8), PAIR, 20, Faults(position=0.01)),
    "an echo 30° away": Case(
        line(8), (-10,), 10, ERRORS, echo=(30, -6), widest=2, least_useful=0.8
    ),
    "an echo 10° away": Case(
        line(8), (0,), 10, ERRORS, echo=(10, -6), widest=3, least_useful=0.4, most_wrong=0.1
    ),
    "all faults, three sources": Case(
        line(8), (-25, 0, 30), (20, 10, 5), ALL, widest=1.5, least_useful=0.85
    ),
    "all faults, 2° apart": Case(line(16), (0, 2), 15, ALL, widest=0.6, least_useful=0.85),
    "all faults, 4 sensors": Case(
        line(4), (0,), 20, ALL, widest=3, least_useful=0.85, most_wrong=0.05
    ),
    "15,000 snapshots, 4 uneven sensors": Case(
        line(4),
        (0,),
        3,
        Faults(gain_db=2, phase_deg=5, noise_level_db=2, crosstalk=0.2),
        snapshots=15_000,
        widest=4,
        least_useful=0.8,
        most_wrong=0.05,
    ),
    "two channels swapped": Case(
        line(4), (20,), 10, Faults(wiring=(0, 2, 1, 3)), jitter=5, least_useful=0, most_wrong=0.05
    ),
    "unknown phases": Case(
        line(6), (0,), 10, Faults(phase_deg=1000), jitter=40, least_useful=0, most_wrong=0.05
    ),
}
SHAPES = {
    "two sensors": Case(line(2), (0,), jitter=50, widest=2),
    "eight sources on six nested sensors": Case(
        NESTED, tuple(range(-49, 50, 14)), 5, jitter=4, least_useful=0.85
    ),
    "ring of 5": Case(ring(5, 0.4), (0, 60), jitter=180, widest=0.5),
    "ring of 5, 8° apart": Case(ring(5, 0.4), (0, 8), 15, elevation=10, jitter=180, widest=2),
    "ring of 5, all faults": Case(
        ring(5, 0.4), (0,), 20, ALL, jitter=180, widest=4, least_useful=0.85
    ),
    "ring of 8, an echo": Case(
        ring(8, 0.6), (0,), 10, ERRORS, echo=(70, -4), jitter=180, widest=4, least_useful=0.8
    ),
    "square of 16": Case(square(4), (0, 12, 130), elevation=(30, 35, 55), jitter=180, widest=0.6),
    "square of 16, all faults": Case(
        square(4), (0, 80), 10, ALL, (30, 45), jitter=180, widest=3, least_useful=0.85
    ),
}


def rows(cases: dict[str, Case], trials: int, seed: int) -> Iterator[Row]:
    pooled = []
    for name, case in cases.items():
        wrong, useful, flagged, sigmas = outcome(
            case, trials, np.random.default_rng([seed, *name.encode()])
        )
        pooled.append(sigmas)
        met = wrong <= case.most_wrong and useful >= case.least_useful
        covered = float(np.mean(sigmas < 2)) if len(sigmas) else ""
        yield [
            name,
            wrong,
            case.most_wrong,
            useful,
            case.least_useful,
            flagged,
            covered,
            verdict(met),
        ]
    overall = float(np.mean(np.concatenate(pooled) < 2))
    yield ["pooled", "", "", "", "", "", overall, verdict(overall >= 0.9)]


def main(seed: int) -> None:
    columns = ["Scene", "Wrong", "At most", "Useful", "At least", "Flagged", "Within 2", "Target"]
    show("Lines with faults", columns, rows(LINES, 300, seed))
    show("Other arrays", columns, rows(SHAPES, 300, seed))
