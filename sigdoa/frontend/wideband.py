"""A window of real samples as spectra, in the frequencies and the frame that suit the array."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigdoa.frontend.excerpts import excerpts
from sigdoa.frontend.faults import channels
from sigdoa.frontend.listening import Listening
from sigdoa.frontend.observation import Setting, Wideband
from sigdoa.frontend.stft import BLACKMAN, HANN, Stft, tones
from sigdoa.io.recording import Recording, Span
from sigdoa.model.layout import gaps
from sigdoa.model.manifold import live_part
from sigdoa.model.points import points_at
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import adjoint, diagonal, squared

_NARROW = 0.2  # of its middle; a --band within that is one wavelength
_AUDIBLE = 7500  # Hz, the usual top of the range, unless the strongest sound is higher
_NARROWEST, _USUAL, _WIDEST = 0.04, 6, 16  # wavelengths across the array
_BINS = 120
_SPECTRUM_SAMPLES = 2048
_ABOVE_NOISE, _TONE_SHARE = 8, 0.99  # times the median power, and a share of all above that
_FEWEST_FRAMES = 6
_SAMPLED_FRAMES = 16, 32  # for the spectrum, and for the channels' levels
_BLOCK_ENTRIES = 2**19


def is_wideband(recording: Recording, listening: Listening) -> bool:
    low, high = listening.band or (0, 1)
    unstated = listening.frequency is None and listening.array.spacing is None
    broad = high - low > _NARROW * (high + low) / 2
    return listening.wideband and unstated and recording.is_real and broad


@dataclass(frozen=True)
class Sound:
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
    def _positions(self) -> Batch:
        """[M, 1 or 3] metres."""
        sensors = self.recording.channels
        return self.listening.array.metres(sensors).reshape(sensors, -1)

    @cached_property
    def _size(self) -> float:
        return float(np.ptp(self._positions, axis=0).max())

    @cached_property
    def _speed(self) -> tuple[float, str, float]:
        return self.listening.array.wave_speed(
            self._size, self.rate / 2, self.recording.audio, True
        )

    @cached_property
    def _sample(self) -> tuple[Batch, float]:
        """Excerpts with NaN as zero, and the factor that brought them near one."""
        sample = np.concatenate(excerpts(self.recording, self.spans), axis=1, dtype=float)
        sample[~np.isfinite(sample)] = 0
        scale = 1 / (np.abs(sample).max() or 1)
        return sample * scale, scale

    @cached_property
    def _crossing(self) -> float:
        """Seconds that a wave takes to cross the array."""
        return self._size / self._speed[0]

    @cached_property
    def _spectrum(self) -> tuple[Batch, Batch]:
        """Frequencies and their power, in the range that could show a direction."""
        sample = self._sample[0]
        size = min(sample.shape[1], _SPECTRUM_SAMPLES)
        hop = size * max(1, 2 * (sample.shape[1] // size) // _SAMPLED_FRAMES[0])
        power = Stft(size, hop, BLACKMAN).power([sample[:2]])
        hertz = np.fft.rfftfreq(size, 1 / self.rate)
        low, high = self.listening.band or (_NARROWEST / 2 / self._crossing, math.inf)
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
    def _frames(self) -> tuple[int, range]:
        """The frame's length, and the bins in which the array is neither tiny nor too wide."""
        rate, crossing = self.rate, self._crossing
        if self.listening.band:
            low, high = self.listening.band[0], min(self.listening.band[1], rate / 2)
        else:
            low, high = _NARROWEST / crossing, 0.47 * rate
            if high > 1.1 * _AUDIBLE:
                hertz, power = self._spectrum
                strongest = hertz[power.argmax()] * (power.max() > _ABOVE_NOISE * np.median(power))
                high = min(high, max(_AUDIBLE, 1.2 * strongest))
            high = min(high, _USUAL / crossing)
        in_millimetres = self.recording.audio and gaps(self._positions).min() > 5
        if in_millimetres or not (low < high and 2 * _NARROWEST < high * crossing <= _WIDEST):
            raise InputError(
                f"an array {self._size:.3g} m across cannot use {low:.3g} to "
                f"{high:.3g} Hz; check --band and --speed, and that positions are in metres"
            )
        longest = max(stop - start for start, stop in self.spans)
        frame = 2 ** min(
            round(math.log2(_BINS * rate / high)), int(math.log2(2 * longest / _FEWEST_FRAMES))
        )
        first, last = max(2, math.ceil(low * frame / rate)), int(high * frame / rate)
        bins = range(first, min(last + 1, int(frame) // 2))
        if len(bins) < 2 or frame < 2 * crossing * rate:
            raise InputError(f"{longest} samples are too few for {low:.3g} to {high:.3g} Hz")
        return frame, bins

    def _channels(self, frame: int, bins: range) -> tuple[Batch, Batch]:
        """The live channels, and the gains that bring them to one level."""
        every, (sample, scale) = np.arange(self.recording.channels), self._sample
        if not np.ptp(sample, axis=1).any():
            return every, np.ones(len(every))
        hop = max(frame // 2, (sample.shape[1] - frame + 1) // _SAMPLED_FRAMES[1])
        z = Stft(frame, hop, HANN)(sample.astype(np.float32), bins).T
        covariances = adjoint(z) @ z
        totals = diagonal(covariances).sum(1)[:, np.newaxis, np.newaxis]
        squares = squared(covariances / (totals + 1e-9 * totals.max() + 1e-30))
        shared = np.tril(squares, -1).sum((1, 2))  # a bin of noise says nothing of the gains
        mean = np.sqrt(np.average(squares, 0, shared**2 + 1e-20))
        live = channels.live_channels(mean, z.shape[1])
        return live, scale / np.sqrt(diagonal(mean)[live])

    def observation(self) -> Wideband:
        recording, array = self.recording, self.listening.array
        (frame, bins), (speed, name, error) = self._frames, self._speed
        spare = range(bins.start - 1, bins.stop + 1)
        live, gains = self._channels(frame, spare)
        low, high = (number * self.rate / frame for number in (bins[0], bins[-1]))
        whole = points_at(self._positions * (high / speed), array.fov, array.elevation, True)
        array.require_mirror_on_line(whole)
        size = max(_BLOCK_ENTRIES // recording.channels, 64 * frame)
        long = [(start, stop) for start, stop in self.spans if stop - start >= frame]
        blocks = [block for span in long for block in recording.blocks(span, size)]
        faults, stft = channels.dead(live, recording.channels), Stft(frame, frame // 2, HANN)

        def spectra() -> Iterator[Batch]:
            """Frames that hold NaN or infinity become silent."""
            for block in blocks:
                samples = recording.read(*block)[live] * gains[:, np.newaxis]
                found = stft(samples.astype(np.float32), spare)
                if not (finite := np.isfinite(found[..., 0]).all(0)).all():
                    faults["missing frames"] = "left out frames that hold NaN or infinity"
                    found[:, ~finite] = 0
                yield found.conj() if array.mirror else found

        setting = Setting(
            f"{len(live)} sensors, from {low:.4g} to {high:.4g} Hz at {name}, {speed:.9g} m/s",
            f"frames of {frame} samples",
            whole,
            self._positions[:, 0] if self._positions.shape[1] == 1 else self._positions,
            "metres",
            live,
        )
        return Wideband(
            manifold=live_part(whole, tuple(live)),
            snapshots=sum(stop - start for start, stop in self.spans) // frame,
            wavelength_error=error,
            setting=setting,
            faults=faults,
            bins=bins,
            spectra=spectra,
            blocks=len(blocks),
        )
