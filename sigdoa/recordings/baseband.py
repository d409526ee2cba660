"""One band of a recording as complex snapshots: the bins of a short-time Fourier transform."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sigdoa.errors import InputError
from sigdoa.model.linalg import squared
from sigdoa.recordings.recording import Samples

# Nuttall's window (1981) keeps a loud neighbour 93 dB down, from four bins away.
_COSINES = (0.355768, -0.487396, 0.144232, -0.012604)
_LOBE = 4  # bins
_HOPS = 3  # frames that begin within one frame

_CYCLES_PER_FRAME = 400
_BINS_PER_BAND = 64
_LONGEST_FRAME = 2**16
_MIN_CYCLES = 4
_SEARCH = 0.03  # how far, as a share of the stated frequency, a tone may be from it
_HALF_BAND = 0.015  # share of the frequency
_TONE_CONTRAST = 10.0  # over the median of its surroundings
_LEAKAGE = 1e-8  # of the strongest bin's power; a band below it holds only leakage or rounding
_FEW_BINS = 24  # up to which a product beats the whole transform

# Gives blocks [M, n] from all along the recording, each of at least this many samples.
Sampler = Callable[[int], Iterable[Samples]]


@lru_cache(maxsize=8)
def _window(frame: int) -> Samples:
    turns = 2 * np.pi * np.arange(frame) / frame
    return np.cos(np.outer(turns, range(len(_COSINES)))) @ _COSINES


def _frames(samples: Samples, frame: int) -> Samples:
    """[M, n] -> [M, frames, frame], as a view."""
    return sliding_window_view(samples, frame, axis=-1)[:, :: max(1, frame // _HOPS)]


def _transform(frames: Samples) -> Samples:
    """Real frames lose their mean. Negative frequencies have negative indices."""
    if np.iscomplexobj(frames):
        tapered = (frames.view(float) * _window(frames.shape[-1]).repeat(2)).view(complex)
        return np.fft.fft(tapered, out=tapered)
    return np.fft.rfft((frames - frames.mean(-1, keepdims=True)) * _window(frames.shape[-1]))


@lru_cache(maxsize=4)
def _band_matrix(frame: int, bins: range) -> Samples:
    """`_transform` of real frames for a few bins: [frame, 2 bins], real and imaginary in turn."""
    waves = np.exp(np.outer(range(frame), bins) * (-2j * math.pi / frame)) * _window(frame)[:, None]
    return (waves - waves.mean(0)).view(np.float64)


@lru_cache(maxsize=64)
def _redundancy(frame: int, frames: int, bins: int) -> float:
    """Values to one independent snapshot: their summed squared correlation in white noise."""
    window, hop, total = _window(frame), max(1, frame // _HOPS), 0.0
    apart = np.arange(1 - bins, bins)
    for lag in range(min(frames, _HOPS + 1)):
        shared = window[lag * hop :] * window[: max(0, frame - lag * hop)] / (window @ window)
        correlation = squared(np.fft.fft(shared, frame)[apart % frame]) @ (1 - np.abs(apart) / bins)
        total += (2 if lag else 1) * (1 - lag / frames) * float(correlation)
    return total


def _spectrum(sampler: Sampler, frame: int) -> Samples:
    blocks = (block for block in sampler(frame) if block.shape[1] >= frame)
    return sum(squared(_transform(_frames(block, frame))).sum((0, 1)) for block in blocks)  # type: ignore[return-value]


@dataclass(frozen=True)
class Baseband:
    """Frequencies are in Hz, and those of complex samples are from the carrier."""

    rate: float
    frame: int  # samples
    low: float
    high: float
    centre: float  # of the power in the band
    width: float  # the rms width of that power
    strongest: float  # the frequency with the most power, in or out of the band
    leakage: float = 0.0  # the share of the power that may be that frequency's side lobes

    @classmethod
    def around(cls, stated: float, rate: float, length: int, sampler: Sampler) -> Self:
        """For real samples. It centres on the tone nearest to `stated`, if one is near."""
        if not _MIN_CYCLES * rate / length <= stated < rate / 2:
            raise InputError(
                f"{length} samples at {rate:g} Hz hold no signal at {stated:g} Hz; --frequency is "
                f"in Hz, from {_MIN_CYCLES * rate / length:.3g} to {rate / 2:g}"
            )
        frame = min(
            2 ** round(math.log2(_CYCLES_PER_FRAME * rate / stated)), _LONGEST_FRAME, length
        )
        power, centre = _spectrum(sampler, frame), stated * frame / rate
        bins = np.arange(1, len(power) - 1)
        distance = np.abs(bins - centre)
        floor = max(
            _TONE_CONTRAST * np.median(power[bins[distance <= max(0.2 * centre, 12)]]),
            _LEAKAGE * power[2:].max(),
        )
        is_tone = (power[bins] > floor) & (
            power[bins] >= np.maximum(power[bins - 1], power[bins + 1])
        )
        near = is_tone & (distance <= max(_SEARCH * centre, _HALF_BAND * centre + _LOBE))
        if near.any():
            centre = bins[np.where(near, distance, np.inf).argmin()]
        reach = max(_HALF_BAND * centre, _LOBE - 0.5)
        others = np.abs(bins[is_tone] - centre)  # whose main lobes must stay outside the band
        reach = max(0.5, (others[others > reach] - _LOBE - 0.5).min(initial=reach))
        step = rate / frame
        return cls._measured(
            rate, frame, (centre - reach) * step, (centre + reach) * step, power, True
        )

    @classmethod
    def between(
        cls, low: float, high: float, rate: float, length: int, sampler: Sampler, real: bool
    ) -> Self:
        frame = min(
            2 ** math.ceil(math.log2(_BINS_PER_BAND * rate / (high - low))), _LONGEST_FRAME, length
        )
        return cls._measured(rate, frame, low, high, _spectrum(sampler, frame), real)

    @classmethod
    def _measured(
        cls, rate: float, frame: int, low: float, high: float, power: Samples, real: bool
    ) -> Self:
        step, bins = rate / frame, np.array(_bins(low, high, rate, frame, real))
        if real:
            strongest = (2 + power[2:].argmax()) * step
        else:
            strongest = np.fft.fftfreq(frame, 1 / rate)[power.argmax()]
        if not power[bins].max() > _LEAKAGE * power[2 * real :].max():
            raise NoSignalError(strongest)
        weights = power[bins] / power[bins].sum()
        centre = weights @ bins
        own = np.array(_COSINES) ** 2 * [2, 1, 1, 1]  # the window's power in each bin beside a tone
        variance = weights @ (bins - centre) ** 2 - own @ np.arange(len(own)) ** 2 / own.sum()
        return cls(
            rate,
            frame,
            low,
            high,
            float(centre * step),
            max(variance, 0) ** 0.5 * step,
            float(strongest),
            _LEAKAGE * float(power[2 * real :].max() / power[bins].sum()),
        )

    def snapshots(self, samples: Samples, holes: Samples | None = None) -> tuple[Samples, float]:
        """[M, n] -> [M, N] complex, and how many of those make one independent snapshot.

        `holes` [n] would spread every frequency over the band, so frames without one are preferred.
        """
        frame, real = min(self.frame, samples.shape[-1]), not np.iscomplexobj(samples)
        if real and self.centre * frame / self.rate < _MIN_CYCLES - 1:
            raise InputError(f"{frame} samples are too few cycles of {self.centre:g} Hz")
        bins, frames = _bins(self.low, self.high, self.rate, frame, real), _frames(samples, frame)
        if real and len(bins) <= _FEW_BINS:
            band = (
                (frames.swapaxes(0, 1) @ _band_matrix(frame, bins))
                .view(np.complex128)
                .swapaxes(0, 1)
            )
        else:
            band = _transform(frames)[..., bins]
        if holes is not None and (whole := ~_frames(holes[np.newaxis], frame)[0].any(-1)).any():
            band = band[:, whole]
        return band.reshape(len(samples), -1), _redundancy(frame, band.shape[1], len(bins))


class NoSignalError(InputError):
    """The band holds nothing. Whoever knows how it was asked for words the message."""

    def __init__(self, strongest: float) -> None:
        super().__init__()
        self.strongest = strongest


def _bins(low: float, high: float, rate: float, frame: int, real: bool) -> range:
    """Those within the band, or else the nearest."""
    first, last = math.ceil(low * frame / rate), math.floor(high * frame / rate)
    if first > last:
        first = last = round((low + high) / 2 * frame / rate)
    least, most = (1, frame // 2) if real else (-(frame // 2), (frame - 1) // 2)
    return range(min(max(first, least), most), max(min(last, most), least) + 1)
