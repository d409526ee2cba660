"""Simulated sounds, and what an array hears of them."""

import numpy as np

from sigdoa.support.batches import Batch

_FORMANTS = np.array([[300, 900], [900, 2300], [2300, 3600]])  # Hz, the range of each


def syllables(samples: int, rate: int, rng: np.random.Generator) -> Batch:
    """Like speech, at unit power: buzzes through three formants, or hisses, with pauses between."""
    sound, start, pitch = (
        np.zeros(samples + rate),
        int(rng.uniform(0, 0.2) * rate),
        rng.uniform(90, 240),
    )
    while start < samples:
        length = int(rng.uniform(0.06, 0.25) * rate)
        hertz, ramp = np.fft.rfftfreq(length, 1 / rate), np.linspace(0, 1, length)
        if rng.random() < 0.25:
            source, shape = rng.normal(size=length), np.minimum(hertz / 4000, 1) ** 2 / 4
        else:
            cycles = np.cumsum(pitch * (1 + rng.uniform(-0.2, 0.2) * ramp)) / rate
            source = np.diff(np.floor(cycles), prepend=0) * 10 + 0.1 * rng.normal(size=length)
            centres = rng.uniform(*_FORMANTS.T)[:, np.newaxis]
            shape = (hertz > 60) * (1 + ((hertz - centres) / 150) ** 2) ** -0.5 * (500 / centres)
            shape = shape.sum(0)
        envelope = np.minimum(8 * ramp, 1) * (1 - ramp) ** 0.5 * rng.uniform(0.3, 1)
        sound[start : start + length] = envelope * np.fft.irfft(np.fft.rfft(source) * shape, length)
        start += length + int(rng.exponential(0.07) * rate)
    return sound[:samples] / sound[:samples].std()


def heard(sounds: Batch, advances: Batch) -> Batch:
    """Sounds [K, n] that reach each sensor early by `advances` [M, K] samples: [M, n]."""
    turns, spectra = 2j * np.pi * np.fft.rfftfreq(sounds.shape[1]), np.fft.rfft(sounds)
    mixed = [(spectra * np.exp(np.outer(own, turns))).sum(0) for own in advances]
    return np.fft.irfft(mixed, sounds.shape[1])
