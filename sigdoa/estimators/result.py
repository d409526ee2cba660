"""What `sigdoa.estimate` returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sigdoa.estimators.ambiguity import aliases
from sigdoa.model.directions import Directions, wrapped
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import eigh

_SIGMAS = np.array([1.96, 3.92])
_RAYS = 16


class Details(NamedTuple):
    covariance: Batch  # [..., K, D, D], of each direction along its tangents
    snr_db: Batch  # [..., K]
    fits: Any  # [...]
    levelled: Any = False  # [...]
    inverse_range: Batch | None = None  # [..., K, 2], with its deviation; NaN or None if far
    ambiguous: Batch | None = None  # [..., K]; None if the manifold alone decides it


def deviations(space: Directions, directions: Batch, covariance: Batch) -> Batch:
    """Of each of `space.degrees`: [..., C], [..., D, D] -> [..., 1 or 2].

    Angles are far from linear in w near endfire, the horizon and the zenith. So this is the
    least deviation for which two and four of them span the ellipses of two and four.
    """
    values, vectors = eigh(np.nan_to_num(covariance, posinf=4, neginf=-4))
    turns = np.linspace(0, 2 * np.pi, _RAYS if space.dimensions > 1 else 2, endpoint=False)
    circle = np.array([np.cos(turns), np.sin(turns)])[: space.dimensions]
    rays = ((vectors * np.sqrt(values.clip(0, 4))[..., np.newaxis, :]) @ circle).swapaxes(-1, -2)
    centre = directions[..., np.newaxis, np.newaxis, :]
    edges = space.moved(centre, rays[..., np.newaxis, :] * _SIGMAS[:, np.newaxis])
    change = np.abs(wrapped(space.degrees(edges) - space.degrees(centre)))
    return (change / _SIGMAS[:, np.newaxis]).max((-3, -2))


@dataclass(frozen=True, eq=False)
class Estimate:
    """Sources are ascending by angle along the last axis, with NaN beyond each count."""

    manifold: Manifold
    directions: Batch  # [..., K, C], in the coordinates of the manifold's space
    # Deferred, because for a classical method the details cost more than the angles.
    _assess: Callable[[], Details] | Details

    @classmethod
    def nothing(
        cls, manifold: Manifold, fits: Any, batch: tuple[int, ...] = (), places: int = 0
    ) -> "Estimate":
        space, none = manifold.space, np.full((*batch, places), np.nan)
        covariance = np.multiply.outer(none, np.eye(space.dimensions))
        directions = np.multiply.outer(none, np.ones(space.coordinates))
        return cls(
            manifold,
            directions,
            Details(covariance, none, np.full(batch, fits), ambiguous=none > 0),
        )

    @cached_property
    def details(self) -> Details:
        with np.errstate(all="ignore"):
            return self._assess() if callable(self._assess) else self._assess

    @property
    def _degrees(self) -> Batch:
        return self.manifold.space.degrees(self.directions)

    @cached_property
    def _deviations(self) -> Batch:
        return deviations(self.manifold.space, self.directions, self.details.covariance)

    @property
    def angles(self) -> NDArray[np.float64]:
        """[..., K] degrees: from broadside on a line, and otherwise the azimuth."""
        return self._degrees[..., 0]

    @property
    def std(self) -> NDArray[np.float64]:
        """[..., K], the standard deviation of each angle in degrees."""
        return self._deviations[..., 0]

    @property
    def elevation(self) -> NDArray[np.float64] | None:
        """[..., K] degrees, or None on a line and with a table that has none."""
        return self._degrees[..., 1] if self.manifold.space.has_elevation else None

    @property
    def elevation_std(self) -> NDArray[np.float64] | None:
        """[..., K] degrees, or None with the elevation."""
        return None if self.elevation is None else self._deviations[..., 1].round(12)

    @property
    def _inverse_range(self) -> Batch:
        known = self.details.inverse_range
        return np.full((*self.directions.shape[:-1], 2), np.nan) if known is None else known

    @property
    def range(self) -> NDArray[np.float64]:
        """[..., K] wavelengths from the sensors' centroid, or NaN where no curvature shows."""
        return 1 / self._inverse_range[..., 0]

    @property
    def range_std(self) -> NDArray[np.float64]:
        """[..., K] wavelengths."""
        return self._inverse_range[..., 1] * self.range**2

    @property
    def count(self) -> NDArray[np.int64]:
        """[...]."""
        return np.isfinite(self.angles).sum(-1)

    @property
    def snr_db(self) -> NDArray[np.float64]:
        """[..., K], each source's power over the noise power at one sensor."""
        return self.details.snr_db

    @property
    def fits(self) -> NDArray[np.bool_]:
        """[...], whether the angles can be trusted to within their deviations."""
        return np.asarray(self.details.fits)[()]

    @cached_property
    def ambiguous(self) -> NDArray[np.bool_]:
        """[..., K], true where another direction, perhaps out of view, gives the same data."""
        flags = ~np.isnan(self.directions[..., 0])
        if self.manifold.folded:
            return flags
        if self.details.ambiguous is not None:
            return self.details.ambiguous
        with np.errstate(all="ignore"):
            others = aliases(self.manifold, self.directions[flags], self.details.covariance[flags])
        flags[flags.copy()] = ~np.isnan(others).all((1, 2))
        return flags

    @property
    def spacing(self) -> float | None:
        """In wavelengths, or None for any array but a uniform line."""
        return self.manifold.spacing

    def rows(self) -> Iterator["Estimate"]:
        """Each of a batch [B], with just the sources that it has."""
        for row, count in enumerate(self.count):
            yield self._part(
                (row, slice(count)), self.details.fits[row], self.details.levelled[row]
            )

    def only(self, sources: Batch) -> "Estimate":
        """A copy with these sources, if there is no batch."""
        return self._part(sources, self.details.fits, self.details.levelled)

    def _part(self, index: Any, fits: Any, levelled: Any) -> "Estimate":
        covariance, snr_db = self.details.covariance[index], self.snr_db[index]
        details = (
            covariance,
            snr_db,
            fits,
            levelled,
            self._inverse_range[index],
            self.ambiguous[index],
        )
        return Estimate(self.manifold, self.directions[index], Details(*details))

    def ascending(self) -> "Estimate":
        return self.only(self.manifold.space.bearings(self.directions).argsort())

    def widened(self, wavelength_error: float) -> "Estimate":
        """A relative error e of the wavelength turns w into (1 + e) w."""
        if not wavelength_error:
            return self
        space, directions = self.manifold.space, self.directions
        error = space.square_error(directions, wavelength_error * directions)
        inverse, deviation = np.moveaxis(self._inverse_range, -1, 0)
        details = self.details._replace(
            covariance=self.details.covariance + error,
            inverse_range=np.stack([inverse, np.hypot(deviation, wavelength_error * inverse)], -1),
        )
        return Estimate(self.manifold, directions, details)

    def __repr__(self) -> str:
        height = () if self.elevation is None else ("elevation", "elevation_std")
        depth = ("range", "range_std") if np.isfinite(self.range).any() else ()
        names = ("angles", "std", *height, *depth, "snr_db", "count", "fits")
        return f"Estimate({', '.join(f'{name}={getattr(self, name)}' for name in names)})"

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle with the details worked out, so that results can cross between processes."""
        return Estimate, (self.manifold, self.directions, self.details)
