"""Directions from a recording of real samples, across its spectrum."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.estimators.assessment import matched
from sigdoa.model.geometry import Geometry
from sigdoa.model.linalg import adjoint, diagonal, squared
from sigdoa.recordings.faults.channels import live_channels
from sigdoa.recordings.finding import Finding
from sigdoa.recordings.notes import warn
from sigdoa.recordings.options import Options
from sigdoa.recordings.placement import metres, require_usable, speed_doubt, wave_speed
from sigdoa.recordings.recording import Recording, Span
from sigdoa.recordings.selection import Tuning
from sigdoa.wideband.atoms import Atoms
from sigdoa.wideband.band import Band
from sigdoa.wideband.baselines import BASELINES, spectral_peaks, steered_power
from sigdoa.wideband.estimation import MOST_SOURCES, find
from sigdoa.wideband.spectra import Manifold, unaliased

_BLOCK_ENTRIES = 2**19
_TABLE_ENTRIES = 2**26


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
            [options.calibration, options.equal_power, options.code, options.readout]
        ):
            raise InputError(
                f"without --frequency, the methods are {', '.join(methods)}, "
                "and there is no --calibration, --equal-power, --code or --readout"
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
    def band(self) -> Band:
        return Band(
            self.recording, self.spans, self.options, self.positions, self.speed[0], self.rate
        )

    def _manifold_of(self, sensors: Batch) -> Manifold:
        (frame, bins), options = self.band.frames, self.options
        positions = self.positions[sensors] * (bins[-1] * self.rate / frame / self.speed[0])
        view = (options.fov, options.elevation)
        return _manifold(positions.tobytes(), len(sensors), frame, bins, *view)

    @cached_property
    def _channels(self) -> tuple[Batch, Batch]:
        """The live channels, and the gains that bring them to one level."""
        every, (sample, scale) = np.arange(self.recording.channels), self.band.sample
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
        require_usable(geometry, whole, self.options)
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
        (frame, bins), (speed, name) = self.band.frames, self.speed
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
        long = [span for span in spans if span[1] - span[0] >= manifold.frame]
        blocks = [block for span in long for block in self.recording.blocks(span, size)]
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
    covariance = finding.covariance + geometry.square_error(directions, offset)
    near = bool((np.linalg.norm(offset, axis=-1) < geometry.beamwidth / 2).all())
    return replace(
        finding, directions=directions, covariance=covariance, fits=finding.fits and near
    )
