"""Choosing the frequencies and the frame with which an array listens to a recording."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.model.layout import gaps
from sigdoa.model.linalg import squared
from sigdoa.recordings.observation import excerpts
from sigdoa.recordings.options import Options
from sigdoa.recordings.recording import Recording, Span

_NARROW = 0.2  # of its middle; a --band within that is one wavelength
_AUDIBLE = 7500  # Hz, the usual top of the range, unless the strongest sound is higher
_NARROWEST, _USUAL, _WIDEST = 0.04, 6, 16  # wavelengths across the array
_BINS = 120
_SPECTRUM_SAMPLES = 2048
_ABOVE_NOISE, _TONE_SHARE = 8, 0.99  # times the median power, and a share of all above that
_FEWEST_FRAMES = 6


def is_wideband(recording: Recording, options: Options) -> bool:
    low, high = options.band or (0, 1)
    unstated = options.frequency is None and options.spacing is None
    return unstated and recording.is_real and high - low > _NARROW * (high + low) / 2


@dataclass(frozen=True)
class Band:
    recording: Recording
    spans: list[Span]
    options: Options
    positions: Batch  # [M, 1 or 3] metres
    speed: float  # m/s
    rate: float

    @cached_property
    def sample(self) -> tuple[Batch, float]:
        """Excerpts with NaN as zero, and the factor that brought them near one."""
        sample = np.concatenate(excerpts(self.recording, self.spans), axis=1, dtype=float)
        sample[~np.isfinite(sample)] = 0
        scale = 1 / (np.abs(sample).max() or 1)
        return sample * scale, scale

    @cached_property
    def _crossing(self) -> float:
        """Seconds that a wave takes to cross the array."""
        return float(np.ptp(self.positions, axis=0).max() / self.speed)

    @cached_property
    def _spectrum(self) -> tuple[Batch, Batch]:
        """Frequencies and their power, in the range that could show a direction."""
        sample = self.sample[0]
        size = min(sample.shape[1], _SPECTRUM_SAMPLES)
        frames = sample[:2, : sample.shape[1] // size * size].reshape(-1, size)
        frames = frames[:: max(1, len(frames) // 16)]
        power = squared(
            np.fft.rfft((frames - frames.mean(1, keepdims=True)) * np.blackman(size))
        ).sum(0)
        hertz = np.fft.rfftfreq(size, 1 / self.rate)
        low, high = self.options.band or (_NARROWEST / 2 / self._crossing, math.inf)
        return hertz, power * ((low <= hertz) & (hertz <= high))

    @property
    def lone_tone(self) -> float | None:
        """Its frequency, if the sound is one steady tone, for which one wavelength is exact."""
        hertz, power = self._spectrum
        peak, inside = power.argmax(), power[power > 0]
        if len(inside) < _BINS:
            return None
        excess = np.maximum(power - _ABOVE_NOISE * np.median(inside), 0)
        alone = excess[max(peak - 4, 0) : peak + 5].sum() > _TONE_SHARE * excess.sum()
        return float(hertz[peak]) if alone and excess[peak] > power[peak] / 2 else None

    @cached_property
    def frames(self) -> tuple[int, range]:
        """The frame's length, and the bins in which the array is neither tiny nor too wide."""
        rate, crossing = self.rate, self._crossing
        if self.options.band:
            low, high = self.options.band[0], min(self.options.band[1], rate / 2)
        else:
            low, high = _NARROWEST / crossing, 0.47 * rate
            if high > 1.1 * _AUDIBLE:
                hertz, power = self._spectrum
                strongest = hertz[power.argmax()] * (power.max() > _ABOVE_NOISE * np.median(power))
                high = min(high, max(_AUDIBLE, 1.2 * strongest))
            high = min(high, _USUAL / crossing)
        in_millimetres = self.recording.audio and gaps(self.positions).min() > 5
        if in_millimetres or not (low < high and 2 * _NARROWEST < high * crossing <= _WIDEST):
            raise InputError(
                f"an array {crossing * self.speed:.3g} m across cannot use {low:.3g} to "
                f"{high:.3g} Hz; check --band and --speed, and that positions are in metres"
            )
        longest = max(stop - start for start, stop in self.spans)
        longest = min(longest, self.options.in_samples("window", rate) or longest)
        frame = 2 ** min(
            round(math.log2(_BINS * rate / high)), int(math.log2(2 * longest / _FEWEST_FRAMES))
        )
        first, last = max(2, math.ceil(low * frame / rate)), int(high * frame / rate)
        bins = range(first, min(last + 1, int(frame) // 2))
        if len(bins) < 2 or frame < 2 * crossing * rate:
            raise InputError(f"{longest} samples are too few for {low:.3g} to {high:.3g} Hz")
        return frame, bins
