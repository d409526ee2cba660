"""One band of a recording as complex snapshots: the bins of a short-time Fourier transform."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sigdoa.frontend.stft import NUTTALL, Stft, redundancy, tones
from sigdoa.support.batches import Batch
from sigdoa.support.errors import IdleError, InputError, NoSignalError

_LOBE = len(NUTTALL)  # bins
_HOPS = 3  # frames that begin within one frame

_CYCLES_PER_FRAME = 400
_BINS_PER_BAND = 64
_LONGEST_FRAME = 2**16
_MIN_CYCLES = 4
_SEARCH = 0.03  # how far, as a share of the stated frequency, a tone may be from it
_HALF_BAND = 0.015  # share of the frequency
_TONE_CONTRAST = 10.0  # over the median of its surroundings
_LEAKAGE = 1e-8  # of the strongest bin's power; a band below it holds only leakage or rounding

# Gives blocks [M, n] from all along the recording, each of at least this many samples.
Sampler = Callable[[int], Iterable[Batch]]


def _stft(frame: int) -> Stft:
    return Stft(frame, max(1, frame // _HOPS), NUTTALL)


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
        power, centre = _stft(frame).power(sampler(frame)), stated * frame / rate
        around = np.abs(np.arange(1, len(power) - 1) - centre) <= max(0.2 * centre, 12)
        floor = max(_TONE_CONTRAST * np.median(power[1:-1][around]), _LEAKAGE * power[2:].max())
        found = tones(power, floor)
        distance = np.abs(found - centre)
        if distance.min(initial=np.inf) <= max(_SEARCH * centre, _HALF_BAND * centre + _LOBE):
            centre = found[distance.argmin()]
        reach = max(_HALF_BAND * centre, _LOBE - 0.5)
        others = np.abs(found - centre)  # whose main lobes must stay outside the band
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
        return cls._measured(rate, frame, low, high, _stft(frame).power(sampler(frame)), real)

    @classmethod
    def _measured(
        cls, rate: float, frame: int, low: float, high: float, power: Batch, real: bool
    ) -> Self:
        step, bins = rate / frame, np.array(_bins(low, high, rate, frame, real))
        if not power.any():
            raise IdleError("every channel is dead: all zeros, constant or NaN")
        if real:
            strongest = (2 + power[2:].argmax()) * step
        else:
            strongest = np.fft.fftfreq(frame, 1 / rate)[power.argmax()]
        if not power[bins].max() > _LEAKAGE * power[2 * real :].max():
            raise EmptyBandError(strongest)
        weights = power[bins] / power[bins].sum()
        centre = weights @ bins
        variance = weights @ (bins - centre) ** 2 - _stft(frame).tone_variance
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

    def suits(self, length: int, real: bool) -> bool:
        """Whether so many samples hold enough cycles to part the band from its mirror image."""
        return not real or self.centre * min(self.frame, length) / self.rate >= _MIN_CYCLES - 1

    def snapshots(self, samples: Batch, holes: Batch | None = None) -> tuple[Batch, float]:
        """[M, n] -> [M, N] complex, and how many of those make one independent snapshot.

        `holes` [n] would spread every frequency over the band, so frames without one are preferred.
        """
        frame, real = min(self.frame, samples.shape[-1]), not np.iscomplexobj(samples)
        if not self.suits(frame, real):
            raise InputError(f"{frame} samples are too few cycles of {self.centre:g} Hz")
        bins, stft = _bins(self.low, self.high, self.rate, frame, real), _stft(frame)
        band = stft(samples, bins)
        if holes is not None and (whole := ~stft.frames(holes).any(-1)).any():
            band = band[:, whole]
        return band.reshape(len(samples), -1), redundancy(stft, band.shape[1], len(bins))


class EmptyBandError(NoSignalError):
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
