"""Talkers and steady sounds in simulated rooms, beside pyroomacoustics' methods."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyroomacoustics as pra
from scipy.optimize import linear_sum_assignment

import sigdoa
from benchmarks.rooms import RATE, SECONDS, diffuse_noise, drone, fan, in_room, talker
from benchmarks.tables import Row, show, verdict
from benchmarks.timing import seconds
from sigdoa.model.directions import wrapped
from sigdoa.model.layout import ring
from sigdoa.support.batches import Batch

TRIALS = 40
PEERS = ("SRP", "NormMUSIC", "MUSIC")
SIX, FOUR, THREE = ring(6, 0.0463), ring(4, 0.032), ring(3, 0.2 / 3**0.5)


class Case(NamedTuple):
    name: str
    positions: Batch
    sources: int
    rt60: float
    snr_db: float = 20
    sound: Callable[[np.random.Generator], Batch] = talker
    over_peer: float = 0.5  # the largest ratio of mean errors
    within: tuple[float, float] = (5, 0.95)  # degrees, and the least share

    def draw(self, rng: np.random.Generator) -> tuple[Batch, Batch]:
        sounds = [self.sound(rng) for _ in range(self.sources)]
        return in_room(rng, sounds, self.positions, self.rt60, self.snr_db)


CASES = [
    Case("6 microphones, 1 talker, 0.6 s", SIX, 1, 0.6),
    Case("4 microphones, 2 talkers, 0.4 s", FOUR, 2, 0.4),
    Case("6 microphones, 2 talkers, 0.6 s", SIX, 2, 0.6),
    Case("6 microphones, 3 talkers, 0.4 s", SIX, 3, 0.4),
    Case("6 microphones, 2 talkers, 0.4 s, 5 dB", SIX, 2, 0.4, 5),
    Case("3 microphones 0.2 m apart, 4 talkers, 0.3 s", THREE, 4, 0.3, within=(10, 0.9)),
    Case("6 microphones, a fan, 0.4 s, 10 dB", SIX, 1, 0.4, 10, fan, 1, (5, 0)),
    Case("6 microphones, two fans, 0.4 s", SIX, 2, 0.4, 20, fan, 1, (5, 0)),
    Case("6 microphones, a drone, 0.3 s", SIX, 1, 0.3, 20, drone, 1, (5, 0)),
]


def peer(name: str, sound: Batch, positions: Batch, sources: int) -> Batch:
    spectra = pra.transform.stft.analysis(sound.T, 512, 256, win=pra.hann(512)).T
    azimuths = np.radians(np.arange(360.0))
    finder = pra.doa.algorithms[name](
        positions[:, :2].T, RATE, 512, num_src=sources, azimuth=azimuths
    )
    finder.locate_sources(spectra, freq_range=[300, 7000])
    return np.degrees(finder.azimuth_recon)


def ours(sound: Batch, positions: Batch, **options: Any) -> sigdoa.Location:
    return sigdoa.locate(sound, array=positions, rate=RATE, **options)


def azimuths(sound: Batch, positions: Batch, **options: Any) -> Batch:
    return np.array([source.angle_deg for source in ours(sound, positions, **options).sources])


def errors(found: Batch, truth: Batch) -> Batch:
    """Where too few are found, they stand for the others too."""
    distances = np.abs(wrapped(np.resize(found, len(truth))[:, np.newaxis] - truth))
    return distances[linear_sum_assignment(distances)]


def told_rows(case: Case, trials: list[tuple[Batch, Batch]]) -> Row:
    def missed(method: Callable[..., Batch]) -> Batch:
        return np.array([errors(method(x, case.positions, sources=len(a)), a) for x, a in trials])

    subspace = case.sources < len(case.positions)
    best = min(missed(partial(peer, name)).mean() for name in PEERS[: 3 if subspace else 1])
    srp = missed(partial(azimuths, method="srp_phat", elevation=0)).mean()
    music = missed(partial(azimuths, method="music", elevation=0)).mean() if subspace else ""
    own, (reach, least) = missed(azimuths), case.within
    met = own.mean() <= case.over_peer * best and (own < reach).mean() >= least
    return [case.name, best, srp, music, own.mean(), (own < 5).mean(), verdict(met)]


def counting_rows(case: Case, trials: list[tuple[Batch, Batch]]) -> Row:
    found = [(ours(sound, case.positions), truth) for sound, truth in trials]
    right = np.mean([len(location.sources) == len(truth) for location, truth in found])
    covered = np.mean(
        [
            np.abs(wrapped(source.angle_deg - truth)).min() < 2 * source.std_deg
            for location, truth in found
            for source in location.sources * location.fits
        ]
    )
    judged = case.sound is talker and case.sources <= 3
    return [case.name, right, covered, verdict(min(right, covered) >= 0.9) if judged else ""]


def noise_rows(rng: np.random.Generator) -> Iterator[Row]:
    for positions in SIX, FOUR, THREE:
        sounds = (diffuse_noise(rng, positions, 10 ** rng.uniform(-4, 1)) for _ in range(100))
        false = np.mean([bool(f.fits and f.sources) for f in (ours(x, positions) for x in sounds)])
        yield [len(positions), false, verdict(false <= 0.01)]


def speed_rows(rng: np.random.Generator) -> Iterator[Row]:
    """Both search the horizon alone."""
    for case in CASES[0], CASES[3]:
        clip = (case.draw(rng)[0], case.positions)
        works: list[Callable[[], object]] = [
            partial(peer, name, *clip, case.sources) for name in PEERS
        ]
        works.append(partial(ours, *clip, sources=case.sources, elevation=0))
        *peers, own = np.min([[seconds(work) for work in works] for _ in range(3)], 0) * 1e3
        yield [
            f"{case.name}, {SECONDS} s",
            own,
            min(peers),
            min(peers) / own,
            verdict(min(peers) >= 2 * own),
        ]


def main(seed: int) -> None:
    rng = np.random.default_rng([seed, *b"rooms"])
    drawn = [(case, [case.draw(rng) for _ in range(TRIALS)]) for case in CASES]
    columns = ["Scene", "pyroomacoustics", "`srp_phat`", "`music`", "`auto`", "Within 5°", "Target"]
    show("Mean error in rooms, count given", columns, (told_rows(*pair) for pair in drawn))
    columns = ["Scene", "Counted right", "Within 2 deviations", "Target"]
    show("Counting in rooms", columns, (counting_rows(*pair) for pair in drawn))
    show("Diffuse noise", ["Microphones", "A trusted source", "Target"], noise_rows(rng))
    columns = ["Clip", "sigdoa ms", "pyroomacoustics ms", "Ratio", "Target"]
    show("Wideband speed", columns, speed_rows(rng))
