"""The sources in one stretch of a recording, and how they are reported."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from sigdoa.batches import Batch
from sigdoa.estimators.result import deviations
from sigdoa.model.geometry import Geometry
from sigdoa.recordings.recording import Span

ELEVATION = ("elevation_deg", "elevation_std_deg")
_SIGMAS = 4


@dataclass(frozen=True)
class Source:
    """Angles are in degrees. `angle_deg` is from broadside on a line, and otherwise the azimuth."""

    angle_deg: float
    std_deg: float
    snr_db: float
    elevation_deg: float | None  # None on a line
    elevation_std_deg: float | None
    ambiguous: bool  # another direction would give the same data

    def as_json(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if v is not None or k not in ELEVATION}


@dataclass(frozen=True)
class Finding:
    geometry: Geometry
    directions: Batch  # [K, C]
    covariance: Batch  # [K, D, D]
    snr_db: Batch  # [K]
    ambiguous: Batch  # [K]
    fits: bool

    @classmethod
    def nothing(cls, geometry: Geometry, fits: bool = False) -> Self:
        none, free = np.empty((0, geometry.positions.shape[1])), geometry.dimensions
        return cls(geometry, none, np.empty((0, free, free)), np.empty(0), np.empty(0, bool), fits)

    @classmethod
    def pooled(cls, findings: list[Self]) -> Self:
        """Of one scene at several carriers. A source that they agree on is given once."""
        columns = ((f.directions, f.covariance, f.snr_db, f.ambiguous) for f in findings)
        directions, covariance, snr_db, ambiguous = map(np.concatenate, zip(*columns, strict=True))
        fits = all(finding.fits for finding in findings)
        whole = cls(findings[0].geometry, directions, covariance, snr_db, ambiguous, fits)
        origins = np.repeat(range(len(findings)), [len(f) for f in findings])
        variance = whole.covariance.trace(0, 1, 2)
        same = whole.distances < _SIGMAS * np.sqrt(variance[:, np.newaxis] + variance)
        same &= origins[:, np.newaxis] != origins
        kept: list[int] = []
        for source in variance.argsort():
            if not same[source, kept].any():
                kept.append(source)
        return whole.only(np.array(kept, int))

    def __len__(self) -> int:
        return len(self.snr_db)

    @property
    def distances(self) -> Batch:
        return self.geometry.distance(self.directions[:, np.newaxis], self.directions)

    def only(self, sources: Batch) -> Self:
        columns = (self.directions, self.covariance, self.snr_db, self.ambiguous)
        directions, covariance, snr_db, ambiguous = (column[sources] for column in columns)
        return type(self)(self.geometry, directions, covariance, snr_db, ambiguous, self.fits)

    def merged_within(self, reach: Batch) -> Self:
        """Sources that are less than `reach` [K] apart become one, at their centre of power."""
        near = self.distances < np.maximum(reach[:, np.newaxis], reach)
        np.fill_diagonal(near, False)
        if not near.any():
            return self
        first, second = np.unravel_index(
            np.where(near, self.distances, np.inf).argmin(), near.shape
        )
        rest = np.delete(np.arange(len(self)), second)
        merged, powers = self.only(np.arange(len(self))), 10 ** (self.snr_db[[first, second]] / 10)
        offset = self.geometry.offset(self.directions[first], self.directions[second])
        merged.directions[first] = self.geometry.confined(
            self.directions[first] + offset * powers[1] / powers.sum()
        )
        merged.covariance[first] = min(self.covariance[[first, second]], key=np.trace)
        merged.snr_db[first] = 10 * np.log10(powers.sum())
        merged.ambiguous[first] &= self.ambiguous[second]
        return merged.only(rest).merged_within(reach[rest])

    def with_doubt(self, of_wavelength: float) -> Self:
        """A relative error e of the wavelength turns w into (1 + e) w."""
        doubt = self.geometry.square_error(self.directions, of_wavelength * self.directions)
        return replace(self, covariance=self.covariance + doubt)

    def sources(self) -> list[Source]:
        """In the order of `directions`."""
        angles = self.geometry.degrees(self.directions).tolist()
        spreads = deviations(self.geometry, self.directions, self.covariance).round(12).tolist()
        rows = zip(angles, spreads, self.snr_db.tolist(), self.ambiguous.tolist(), strict=True)
        return [
            Source(angle[0], spread[0], snr_db, [*angle, None][1], [*spread, None][1], ambiguous)
            for angle, spread, snr_db, ambiguous in rows
        ]

    def ascending(self) -> Self:
        return self.only(self.geometry.degrees(self.directions)[:, 0].argsort())


class Finder(Protocol):
    """Finds the sources in one tuning of a recording, whether narrowband or wideband."""

    @property
    def geometry(self) -> Geometry: ...
    @property
    def spacing(self) -> float | None: ...
    @property
    def snapshots(self) -> int: ...
    @property
    def setting(self) -> str: ...
    @property
    def spans(self) -> list[Span]: ...
    @property
    def layout(self) -> tuple[Batch, Batch, str]: ...
    def whole(self) -> Finding: ...
    def windows(self, spans: Iterable[Span]) -> Iterator[tuple[Finding, Batch | None]]: ...
    def spectra(self, directions: Batch, window: Batch | None = None, /) -> dict[str, Batch]: ...
