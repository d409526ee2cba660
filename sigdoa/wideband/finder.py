"""Directions from a recording of real samples, across its spectrum."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.estimators.assessment import matched
from sigdoa.model.geometry import Geometry, Line
from sigdoa.model.layout import gaps
from sigdoa.model.linalg import adjoint, diagonal, squared
from sigdoa.recordings.faults.channels import live_channels
from sigdoa.recordings.finding import Finding
from sigdoa.recordings.notes import warn
from sigdoa.recordings.observation import excerpts
from sigdoa.recordings.options import Options
from sigdoa.recordings.placement import metres, speed_doubt, wave_speed
from sigdoa.recordings.recording import Recording, Span
from sigdoa.recordings.selection import Tuning
from sigdoa.wideband.atoms import Atoms
from sigdoa.wideband.baselines import BASELINES, spectral_peaks, steered_power
from sigdoa.wideband.estimation import MOST_SOURCES, find
from sigdoa.wideband.spectra import Manifold, unaliased

_NARROW = 0.2  # of its middle; a --band within that is one wavelength
_AUDIBLE = 7500  # Hz, the usual top of the range, unless the strongest sound is higher
_NARROWEST, _USUAL, _WIDEST = 0.04, 6, 16  # wavelengths across the array
_BINS = 120
_SPECTRUM_SAMPLES = 2048
_ABOVE_NOISE, _TONE_SHARE = 8, 0.99  # times the median power, and a share of all above that
_FEWEST_FRAMES = 6
_BLOCK_ENTRIES = 2**19
_TABLE_ENTRIES = 2**26


def is_wideband(recording: Recording, options: Options) -> bool:
    low, high = options.band or (0, 1)
    unstated = options.frequency is None and options.spacing is None
    return unstated and recording.is_real and high - low > _NARROW * (high + low) / 2


@lru_cache(maxsize=4)
def _manifold(data: bytes, sensors: int, frame: int, bins: range, *view: Any) -> Manifold:
    """It keeps its tables, which take longer to build than one window does."""
    return Manifold(unaliased(np.frombuffer(data).reshape(sensors, -1), *view), frame, bins)


@dataclass(frozen=True)
class WidebandFinder:
    recording: Recording
    tuning: Tuning
    options: Options
    given: Batch | None  # positions in metres

    spacing = None

    def __post_init__(self) -> None:
        options, methods = self.options, ["auto", *BASELINES]
        if self.recording.rate is None:
            raise InputError("the samples are real, so they need --rate")
        if options.method not in methods or any(
            [options.calibration, options.equal_power, options.code]
        ):
            raise InputError(
                f"without --frequency, the methods are {', '.join(methods)}, "
                "and there is no --calibration, --equal-power or --code"
            )
        if (options.sources or 0) > MOST_SOURCES:
            raise InputError(f"without --frequency, at most {MOST_SOURCES} sources are found")

    @property
    def rate(self) -> float:
        return self.recording.rate or math.nan

    @property
    def spans(self) -> list[Span]:
        return self.tuning.spans

    @cached_property
    def positions(self) -> Batch:
        """[M, 1 or 3] metres."""
        channels = self.recording.channels
        return metres(self.options, channels, self.given, self.tuning.positions).reshape(
            channels, -1
        )

    @cached_property
    def speed(self) -> tuple[float, str]:
        size = float(np.ptp(self.positions, axis=0).max())
        return wave_speed(self.options, size, self.rate / 2, self.recording.audio, True)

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
        return float(np.ptp(self.positions, axis=0).max() / self.speed[0])

    @cached_property
    def _spectrum(self) -> tuple[Batch, Batch]:
        """Frequencies and their power, in the range that could show a direction."""
        sample = self._sample[0]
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
    def _range(self) -> tuple[int, range]:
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
                f"an array {crossing * self.speed[0]:.3g} m across cannot use {low:.3g} to "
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

    def _manifold_of(self, sensors: Batch) -> Manifold:
        (frame, bins), options = self._range, self.options
        positions = self.positions[sensors] * (bins[-1] * self.rate / frame / self.speed[0])
        view = (options.fov, options.elevation)
        return _manifold(positions.tobytes(), len(sensors), frame, bins, *view)

    @cached_property
    def _channels(self) -> tuple[Batch, Batch]:
        """The live channels, and the gains that bring them to one level."""
        every, (sample, scale) = np.arange(self.recording.channels), self._sample
        if not np.ptp(sample, axis=1).any():
            return every, np.ones(len(every))
        z = self._manifold_of(every).transform(sample, most=32).T
        covariances = adjoint(z) @ z
        totals = diagonal(covariances).sum(1)[:, np.newaxis, np.newaxis]
        squares = squared(covariances / (totals + 1e-9 * totals.max() + 1e-30))
        shared = np.tril(squares, -1).sum((1, 2))  # a bin of noise says nothing of the gains
        mean = np.sqrt(np.average(squares, 0, shared**2 + 1e-20))
        live = live_channels(mean, z.shape[1])
        return live, scale / np.sqrt(diagonal(mean)[live])

    @cached_property
    def manifold(self) -> Manifold:
        manifold = self._manifold_of(self._channels[0])
        geometry = manifold.geometry
        whole = self._manifold_of(np.arange(self.recording.channels)).geometry
        if isinstance(geometry, Line) != isinstance(whole, Line):
            raise InputError("the live channels lie on a line; choose those with --channels")
        if self.options.mirror and not isinstance(geometry, Line):
            raise InputError("--mirror is for sensors on a line")
        if len(manifold.bins) * geometry.sensors * len(manifold.points) > _TABLE_ENTRIES:
            raise InputError("the search is too large; give a lower --band, or --elevation")
        return manifold

    @property
    def geometry(self) -> Geometry:
        return self.manifold.geometry

    @property
    def snapshots(self) -> int:
        """Frames that do not overlap."""
        return sum(stop - start for start, stop in self.spans) // self.manifold.frame

    @property
    def setting(self) -> str:
        (frame, bins), (speed, name) = self._range, self.speed
        low, high = (f"{number * self.rate / frame:.4g}" for number in (bins[0], bins[-1]))
        return (
            f"{self.geometry.sensors} sensors, from {low} to {high} Hz at {name}, {speed:.9g} m/s; "
            f"frames of {frame} samples: {self.snapshots}."
        )

    @property
    def layout(self) -> tuple[Batch, Batch, str]:
        positions = self.positions[:, 0] if self.positions.shape[1] == 1 else self.positions
        return positions, self._channels[0], "metres"

    def _spectra(self, blocks: list[Span]) -> Iterator[Batch]:
        """Frames that hold NaN or infinity become silent."""
        live, gains = self._channels
        for block in blocks:
            spectra = self.manifold.transform(self.recording.read(*block)[live] * gains[:, None])
            if not (sound := np.isfinite(spectra[..., 0]).all(0)).all():
                warn("left out frames that hold NaN or infinity")
                spectra[:, ~sound] = 0
            yield spectra.conj() if self.options.mirror else spectra

    def _find(self, spans: list[Span]) -> tuple[Finding, Batch]:
        options, manifold = self.options, self.manifold
        size = max(_BLOCK_ENTRIES // self.recording.channels, 64 * manifold.frame)
        blocks = [
            block
            for start, stop in spans
            for block in pairwise(np.linspace(start, stop, 2 + (stop - start) // size, dtype=int))
            if stop - start >= manifold.frame
        ]
        atoms = Atoms.of(manifold, self._spectra(blocks), len(blocks))
        finding = find(atoms, options.sources)
        if options.method != "auto" and len(finding):
            spectrum = BASELINES[str(options.method)](manifold, self._spectra(blocks), len(finding))
            finding = _moved_to(finding, spectral_peaks(manifold, spectrum, len(finding)))
        return finding.with_doubt(speed_doubt(options, self.speed[0])), atoms.covariance

    @cached_property
    def _whole(self) -> tuple[Finding, Batch]:
        return self._find(self.spans)

    def whole(self) -> Finding:
        finding = self._whole[0]
        if not finding.fits:
            warn(
                "plane waves do not explain the sound, so the result is unreliable: check "
                "--sources, --fov, the array and the channels' order"
            )
        elif not len(finding):
            warn("there is no signal above the noise")
        return finding

    def windows(self, spans: Iterable[Span]) -> Iterator[tuple[Finding, Batch | None]]:
        for span in spans:
            finding, covariances = self._find([span])
            yield finding, covariances if covariances.any() else None

    def spectra(self, directions: Batch, covariances: Batch | None = None) -> dict[str, Batch]:
        covariances = self._whole[1] if covariances is None else covariances
        levelled = covariances / (diagonal(covariances).sum(1)[:, None, None] + 1e-30)
        return {"Steered power": steered_power(self.manifold, levelled)(directions)}


def _moved_to(finding: Finding, directions: Batch) -> Finding:
    """A baseline is as uncertain as the mixture, plus its distance from that."""
    geometry, missing = finding.geometry, len(finding) - len(directions)
    padded = np.pad(directions, ((0, missing), (0, 0)), constant_values=np.nan)
    [order] = matched(geometry.distance(padded[np.newaxis, :, np.newaxis], finding.directions))
    finding = finding.only(order[: len(directions)])
    offset = geometry.offset(directions, finding.directions)
    along = geometry.tangents(directions).swapaxes(-1, -2) @ offset[..., np.newaxis]
    covariance = finding.covariance + along * along.swapaxes(-1, -2)
    near = bool((np.linalg.norm(offset, axis=-1) < geometry.beamwidth / 2).all())
    return replace(
        finding, directions=directions, covariance=covariance, fits=finding.fits and near
    )
