"""Choosing the frequencies and the frame with which an array listens to real samples."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigdoa.frontend.excerpts import excerpts
from sigdoa.frontend.listening import Listening
from sigdoa.frontend.stft import BLACKMAN, Stft, tones
from sigdoa.io.recording import Recording, Span
from sigdoa.model.layout import gaps
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_NARROW = 0.2  # of its middle; a --band within that is one wavelength
_AUDIBLE = 7500  # Hz, the usual top of the range, unless the strongest sound is higher
_NARROWEST, _USUAL, _WIDEST = 0.04, 6, 16  # wavelengths across the array
_RATIO = 50  # of the highest frequency to the lowest, for an array without a size
_BINS = 120
_SPECTRUM_SAMPLES = 2048
_ABOVE_NOISE, _TONE_SHARE = 8, 0.99  # times the median power, and a share of all above that
FEWEST_FRAMES = 6
_SAMPLED_FRAMES = 16


def is_wideband(recording: Recording, listening: Listening) -> bool:
    low, high = listening.band or (0, 1)
    unstated = listening.frequency is None and listening.array.spacing is None
    broad = high - low > _NARROW * (high + low) / 2
    return listening.wideband and unstated and recording.is_real and broad


@dataclass(frozen=True)
class Band:
    recording: Recording
    spans: list[Span]
    listening: Listening

    def __post_init__(self) -> None:
        if self.recording.rate is None:
            raise InputError("the samples are real, so they need --rate")
        if self.listening.calibration:
            raise InputError("without --frequency, there is no --calibration")

    @property
    def rate(self) -> float:
        return self.recording.rate or math.nan

    @cached_property
    def positions(self) -> Batch:
        """[M, 1 or 3] metres."""
        sensors = self.recording.channels
        return self.listening.array.metres(sensors).reshape(sensors, -1)

    @cached_property
    def _size(self) -> float:
        return float(np.ptp(self.positions, axis=0).max())

    @cached_property
    def speed(self) -> tuple[float, str, float]:
        return self.listening.array.wave_speed(
            self._size, self.rate / 2, self.recording.audio, True
        )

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
        return self._size / self.speed[0]

    @cached_property
    def _span(self) -> tuple[float, float]:
        """The frequencies in which the array is neither tiny nor too wide, or else is known."""
        array = self.listening.array
        if array.has_positions:
            return _NARROWEST / self._crossing, _USUAL / self._crossing
        low, high = array.table.span if array.table else (0, math.inf)
        return max(low, min(high, self.rate / 2, _AUDIBLE) / _RATIO), high

    @cached_property
    def _spectrum(self) -> tuple[Batch, Batch]:
        """Frequencies and their power, in the range that could show a direction."""
        sample = self.sample[0]
        size = min(sample.shape[1], _SPECTRUM_SAMPLES)
        hop = size * max(1, 2 * (sample.shape[1] // size) // _SAMPLED_FRAMES)
        power = Stft(size, hop, BLACKMAN).power([sample[:2]])
        hertz = np.fft.rfftfreq(size, 1 / self.rate)
        low, high = self.listening.band or (self._span[0] / 2, math.inf)
        return hertz, power * ((low <= hertz) & (hertz <= high))

    @property
    def lone_tone(self) -> float | None:
        """Its frequency, if the sound is one steady tone, for which one wavelength is exact."""
        hertz, power = self._spectrum
        peak, inside = power.argmax(), power[power > 0]
        if len(inside) < _BINS:
            return None
        noise = _ABOVE_NOISE * np.median(inside)
        excess = np.maximum(power - noise, 0)
        alone = excess[max(peak - 4, 0) : peak + 5].sum() > _TONE_SHARE * excess.sum()
        is_tone = peak in tones(power, 2 * noise)
        return float(hertz[peak]) if alone and is_tone else None

    @cached_property
    def frames(self) -> tuple[int, range]:
        """The frame's length, and the bins to use."""
        rate, array = self.rate, self.listening.array
        if self.listening.band:
            low, high = self.listening.band[0], min(self.listening.band[1], rate / 2)
        else:
            low, high = self._span[0], 0.47 * rate
            if high > 1.1 * _AUDIBLE:
                hertz, power = self._spectrum
                strongest = hertz[power.argmax()] * (power.max() > _ABOVE_NOISE * np.median(power))
                high = min(high, max(_AUDIBLE, 1.2 * strongest))
            high = min(high, self._span[1])
        if array.has_positions:
            self._require_size(low, high)
        elif array.table:
            low, high = max(low, array.table.span[0]), min(high, array.table.span[1])
            if high - low < _NARROW * high:
                raise InputError(
                    "the table covers too little of the sound's band; give --frequency"
                )
        longest = max(stop - start for start, stop in self.spans)
        frame = 2 ** min(
            round(math.log2(_BINS * rate / high)), int(math.log2(2 * longest / FEWEST_FRAMES))
        )
        first, last = max(2, math.ceil(low * frame / rate)), int(high * frame / rate)
        bins = range(first, min(last + 1, int(frame) // 2))
        if len(bins) < 2 or (array.has_positions and frame < 2 * self._crossing * rate):
            raise InputError(f"{longest} samples are too few for {low:.3g} to {high:.3g} Hz")
        return frame, bins

    def _require_size(self, low: float, high: float) -> None:
        crossing = self._crossing
        in_millimetres = self.recording.audio and gaps(self.positions).min() > 5
        if in_millimetres or not (low < high and 2 * _NARROWEST < high * crossing <= _WIDEST):
            raise InputError(
                f"an array {self._size:.3g} m across cannot use {low:.3g} to "
                f"{high:.3g} Hz; check --band and --speed, and that positions are in metres"
            )
