"""Directions from a recording's covariances, with the checks that real recordings need."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sigdoa.api import AmbiguityWarning, estimate
from sigdoa.estimators.inputs import pose
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.model.array import to_omega
from sigdoa.model.band import AmbiguityError, Band
from sigdoa.recordings.conditioning import equalised, level_spread_db
from sigdoa.recordings.geometry import aliases
from sigdoa.recordings.observation import Observation
from sigdoa.recordings.recording import warn

_UNEVEN_DB = 1.0  # channel levels further apart may be why a model does not fit
_VERY_UNEVEN_DB = 6.0
_CLIPPING_PRODUCTS_DB = 8.0  # below the strongest source, a hard limiter's ghosts begin
_SPECTRUM_POINTS = 721


@dataclass(frozen=True)
class Source:
    angle_deg: float
    std_deg: float
    snr_db: float


@dataclass(frozen=True)
class Finding:
    sources: list[Source]  # ascending
    fits: bool


@dataclass(frozen=True)
class Finder:
    """Angles, `fov` included, are in the user's convention: negated if `mirror`."""

    observation: Observation
    spacing: float
    method: str = "auto"
    sources: int | None = None
    fov: tuple[float, float] | None = None
    equal_power: bool = False
    mirror: bool = False
    correction: Tensor | None = None  # from a calibration

    def find(self, covariances: Tensor, snapshots: int) -> list[Finding]:
        """[B, M, M]. Where a model does not fit, uneven channels are tried at one level."""
        covariances = self._oriented(covariances)
        findings = self._findings(covariances, snapshots)
        spread = level_spread_db(covariances).tolist()
        rows = [i for i, found in enumerate(findings) if not found.fits and spread[i] > _UNEVEN_DB]
        if rows:
            second_tries = self._findings(equalised(covariances[rows]), snapshots)
            for row, levelled in zip(rows, second_tries, strict=True):
                if levelled.fits or spread[row] > _VERY_UNEVEN_DB:
                    findings[row] = levelled
                    warn("the channels' gains differ widely, so their levels were equalised")
        return findings

    def spectra(self, covariances: Tensor, snapshots: int) -> tuple[Tensor, dict[str, Tensor]]:
        """Angles across the view [G], and Bartlett's and the MVDR spectrum [B, G] in dB."""
        band = Band.of(self.spacing, self.fov)
        ends = band.degrees(band.centre + band.half_width * torch.tensor([-1.0, 1.0])).tolist()
        angles = torch.linspace(ends[0], ends[1], _SPECTRUM_POINTS, dtype=torch.float64)
        problem, _ = pose(self._oriented(covariances), snapshots, band)
        names = ["Bartlett", "MVDR"][: 1 + (snapshots >= 2 * problem.sensors)]
        omega = to_omega(angles, self.spacing)
        powers = {name: SPECTRA[name.lower()].values(problem, 0, omega) for name in names}
        return angles, {k: 10 * (p / p.amax(-1, True)).log10() for k, p in powers.items()}

    def _oriented(self, covariances: Tensor) -> Tensor:
        if self.correction is not None:
            covariances = covariances * self.correction
        return covariances.conj().resolve_conj() if self.mirror else covariances

    def _findings(self, covariances: Tensor, snapshots: int) -> list[Finding]:
        with warnings.catch_warnings(action="ignore", category=AmbiguityWarning):
            result = estimate(
                covariances,
                snapshots,
                self.spacing,
                self.sources,
                self.method,
                self.fov,
                self.equal_power,
            )
        if self.fov is None and self.spacing > 0.5 and result.ambiguous.any():
            raise AmbiguityError(self._ambiguity(result))
        rows = np.stack([result.angles, result.std, result.snr_db], axis=-1)
        return [
            Finding(
                self._believable([Source(*values) for values in row[:count].tolist()]), bool(fits)
            )
            for row, count, fits in zip(rows, result.count, result.fits, strict=True)
        ]

    def _ambiguity(self, result: Estimate) -> str:
        angle = float(result.angles[result.ambiguous][0])
        others = " or ".join(f"{alias:.1f}" for alias in aliases(angle, self.spacing))
        return (
            f"a spacing of {self.spacing:.3g} wavelengths is above half a wavelength, so the "
            f"angle is ambiguous: {angle:.1f} degrees may be {others}; give --fov LOW HIGH"
        )

    def _believable(self, sources: list[Source]) -> list[Source]:
        baseband = self.observation.baseband
        if baseband:
            return _allowing_for_bandwidth(sources, baseband.spread, merge=self.sources is None)
        if self.observation.clipped and self.sources is None and sources:
            floor = max(source.snr_db for source in sources) - _CLIPPING_PRODUCTS_DB
            if any(source.snr_db < floor for source in sources):
                warn("left out weak sources, which clipping can create; --sources keeps them")
            return [source for source in sources if source.snr_db >= floor]
        return sources


def _allowing_for_bandwidth(sources: list[Source], spread: float, merge: bool) -> list[Source]:
    """A band of frequencies smears one source over a range of angles that grows with tan(angle)."""

    def smear(source: Source) -> float:
        return math.degrees(spread * min(abs(math.tan(math.radians(source.angle_deg))), 10))

    merged: list[Source] = []
    for source in sources:
        if merge and merged and source.angle_deg - merged[-1].angle_deg < 4 * smear(source):
            pair = (merged.pop(), source)
            powers = [10 ** (part.snr_db / 10) for part in pair]
            angle = np.average([part.angle_deg for part in pair], weights=powers)
            source = Source(
                float(angle), min(p.std_deg for p in pair), 10 * math.log10(sum(powers))
            )
        merged.append(source)
    return [Source(s.angle_deg, math.hypot(s.std_deg, smear(s)), s.snr_db) for s in merged]
