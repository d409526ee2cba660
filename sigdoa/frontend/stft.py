"""The short-time Fourier transform, and the tones in its power spectrum."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigdoa.support.batches import Batch
from sigdoa.support.linalg import squared

# Each window is Σ a_k cos(2π k n / N), with these a_k.
HANN = (0.5, -0.5)
BLACKMAN = (0.42, -0.5, 0.08)
NUTTALL = (0.355768, -0.487396, 0.144232, -0.012604)  # 93 dB down, from four bins away (1981)

_FEW_BINS = 24  # up to which a product beats the whole transform


@dataclass(frozen=True)
class Stft:
    """Real frames lose their mean, and keep their precision. Negative frequencies count back."""

    frame: int  # samples
    hop: int
    cosines: tuple[float, ...]

    def frames(self, samples: Batch) -> Batch:
        """[..., n] -> [..., T, frame], as a view."""
        return sliding_window_view(samples, self.frame, axis=-1)[..., :: self.hop, :]

    def __call__(self, samples: Batch, bins: range | None = None) -> Batch:
        """[M, n] -> [M, T, F]."""
        frames, window = self.frames(samples), _window(self.frame, self.cosines)
        if np.iscomplexobj(frames):
            tapered = (frames.view(float) * window.repeat(2)).view(complex)
            spectra = np.fft.fft(tapered, out=tapered)
            return spectra if bins is None else spectra[..., bins]
        if bins and len(bins) <= _FEW_BINS and frames.dtype == float:
            product = frames.swapaxes(0, 1) @ _matrix(self.frame, self.cosines, bins)
            return product.view(complex).swapaxes(0, 1)
        tapered = frames - frames.mean(-1, keepdims=True)
        tapered *= window.astype(frames.dtype)
        spectra = np.fft.rfft(tapered)
        return spectra if bins is None else spectra[..., bins.start : bins.stop]

    def power(self, blocks: Iterable[Batch]) -> Batch:
        """[F], summed over the channels and frames of blocks [M, n]."""
        return np.sum([squared(self(block)).sum((0, 1)) for block in blocks], axis=0)

    @property
    def tone_variance(self) -> float:
        """Of a pure tone's power across the bins, in bins²."""
        powers = np.square(self.cosines)
        powers[0] *= 2
        return float(powers @ np.arange(len(powers)) ** 2 / powers.sum())


@lru_cache(maxsize=8)
def _window(frame: int, cosines: tuple[float, ...]) -> Batch:
    turns = 2 * np.pi * np.arange(frame) / frame
    return np.cos(np.outer(turns, range(len(cosines)))) @ cosines


@lru_cache(maxsize=4)
def _matrix(frame: int, cosines: tuple[float, ...], bins: range) -> Batch:
    """The transform of real frames to a few bins: [frame, 2 bins], real and imaginary in turn."""
    waves = np.exp(np.outer(range(frame), bins) * (-2j * math.pi / frame))
    waves *= _window(frame, cosines)[:, np.newaxis]
    return (waves - waves.mean(0)).view(np.float64)


@lru_cache(maxsize=64)
def redundancy(stft: Stft, frames: int, bins: int) -> float:
    """Values to one independent snapshot: their summed squared correlation in white noise."""
    frame, window, total = stft.frame, _window(stft.frame, stft.cosines), 0.0
    apart = np.arange(1 - bins, bins)
    for lag in range(min(frames, math.ceil(frame / stft.hop))):
        shared = window[lag * stft.hop :] * window[: frame - lag * stft.hop] / (window @ window)
        correlation = squared(np.fft.fft(shared, frame)[apart % frame]) @ (1 - np.abs(apart) / bins)
        total += (2 if lag else 1) * (1 - lag / frames) * float(correlation)
    return total


def tones(power: Batch, floor: float) -> Batch:
    """The bins of the spectrum's peaks that stand above `floor`."""
    inner = power[1:-1]
    return 1 + np.flatnonzero((inner > floor) & (inner >= np.maximum(power[:-2], power[2:])))
