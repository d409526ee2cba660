"""Sounds in simulated rooms."""

import numpy as np
import pyroomacoustics as pra

from sigdoa.frontend.placement import SOUND
from sigdoa.model.directions import unit_vectors, wrapped
from sigdoa.model.simulation import complex_normal
from sigdoa.model.sounds import syllables
from sigdoa.support.batches import Batch

RATE, SECONDS = 16_000, 2
_HERTZ = np.fft.rfftfreq(SECONDS * RATE, 1 / RATE)


def in_room(
    rng: np.random.Generator, sounds: list[Batch], positions: Batch, rt60: float, snr_db: float
) -> tuple[Batch, Batch]:
    """What microphones at `positions` [M, 3] hear, and the azimuths, at least 30° apart."""
    size = rng.uniform([5.5, 5.5, 2.6], [8, 7, 3.4])
    absorption, order = pra.inverse_sabine(rt60, size)
    room = pra.ShoeBox(size, RATE, materials=pra.Material(absorption), max_order=min(order, 24))
    middle = np.r_[size[:2] / 2 + rng.uniform(-0.5, 0.5, 2), rng.uniform(1, 1.4)]
    gaps = 30 + rng.dirichlet(np.ones(len(sounds))) * (360 - 30 * len(sounds))
    azimuths = wrapped(rng.uniform(0, 360) + gaps.cumsum())
    for way, sound in zip(unit_vectors(azimuths, 0.0), sounds, strict=True):
        place = middle + rng.uniform(1.2, 2) * way + [0, 0, rng.uniform(0, 0.4)]
        room.add_source(place, signal=sound / sound.std())
    room.add_microphone_array((middle + positions).T)
    room.simulate()
    heard = room.mic_array.signals[:, : SECONDS * RATE]
    return heard + heard.std() * 10 ** (-snr_db / 20) * rng.normal(size=heard.shape), azimuths


def talker(rng: np.random.Generator) -> Batch:
    return syllables(SECONDS * RATE, RATE, rng)


def fan(rng: np.random.Generator) -> Batch:
    spectrum = np.fft.rfft(rng.normal(size=SECONDS * RATE))
    return np.fft.irfft(spectrum / np.sqrt(1 + _HERTZ / 500))


def drone(rng: np.random.Generator) -> Batch:
    harmonics, time = np.arange(1, 25)[:, np.newaxis], np.arange(SECONDS * RATE) / RATE
    cycles = harmonics * rng.uniform(120, 260) * time + rng.random(harmonics.shape)
    return (np.cos(2 * np.pi * cycles) / np.sqrt(harmonics)).sum(0)


def diffuse_noise(rng: np.random.Generator, positions: Batch, white: float) -> Batch:
    """With each microphone's own noise at `white` times its power."""
    distances = np.linalg.norm(positions[:, np.newaxis] - positions, axis=-1)
    coherence = np.sinc(2 * _HERTZ[:, np.newaxis, np.newaxis] * distances / SOUND)
    roots = np.linalg.cholesky(coherence + white * np.eye(len(positions)))
    return np.fft.irfft(np.matvec(roots, complex_normal(roots.shape[:2], rng)).T)
