"""What `sigdoa.estimate` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sigdoa.batches import Batch
from sigdoa.estimators.ambiguity import aliases
from sigdoa.estimators.subspace import spacing_of
from sigdoa.model.geometry import Geometry, Line, wrapped
from sigdoa.model.linalg import eigh

_SIGMAS = np.array([1.96, 3.92])
_RAYS = 16


class Details(NamedTuple):
    covariance: Batch  # [B, K, D, D]
    snr_db: Batch  # [B, K]
    fits: Batch  # [B]


def deviations(geometry: Geometry, directions: Batch, covariance: Batch) -> Batch:
    """Of each of `geometry.degrees`: [..., C], [..., D, D] -> [..., 1 or 2].

    Angles are far from linear in w near endfire, the horizon and the zenith. So this is the
    least deviation for which two and four of them span the ellipses of two and four.
    """
    values, vectors = eigh(np.nan_to_num(covariance, posinf=4, neginf=-4))
    turns = np.linspace(0, 2 * np.pi, _RAYS if geometry.dimensions > 1 else 2, endpoint=False)
    circle = np.array([np.cos(turns), np.sin(turns)])[: geometry.dimensions]
    rays = ((vectors * np.sqrt(values.clip(0, 4))[..., np.newaxis, :]) @ circle).swapaxes(-1, -2)
    centre = directions[..., np.newaxis, np.newaxis, :]
    edges = geometry.moved(centre, rays[..., np.newaxis, :] * _SIGMAS[:, np.newaxis])
    change = np.abs(wrapped(geometry.degrees(edges) - geometry.degrees(centre)))
    return (change / _SIGMAS[:, np.newaxis]).max((-3, -2))


@dataclass(frozen=True, eq=False)
class Estimate:
    """Sources are ascending by angle along the last axis, with NaN beyond each count."""

    geometry: Geometry
    directions: Batch  # [B, K, C], in the geometry's own coordinates
    _batch: tuple[int, ...]
    # Deferred, because for a classical method the details cost more than the angles.
    _assess: Callable[[], Details] | Details

    @cached_property
    def details(self) -> Details:
        with np.errstate(all="ignore"):
            return self._assess() if callable(self._assess) else self._assess

    @property
    def _degrees(self) -> Batch:
        return self._shaped(self.geometry.degrees(self.directions))

    @cached_property
    def _deviations(self) -> Batch:
        return self._shaped(deviations(self.geometry, self.directions, self.details.covariance))

    def _shaped(self, values: Batch) -> Batch:
        return values.reshape(self._batch + values.shape[1:])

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
        """[..., K] degrees, or None on a line."""
        return None if isinstance(self.geometry, Line) else self._degrees[..., 1]

    @property
    def elevation_std(self) -> NDArray[np.float64] | None:
        """[..., K] degrees, or None on a line."""
        return None if self.elevation is None else self._deviations[..., 1].round(12)

    @property
    def count(self) -> NDArray[np.int64]:
        """[...]."""
        return np.isfinite(self.angles).sum(-1)

    @property
    def snr_db(self) -> NDArray[np.float64]:
        """[..., K], each source's power over the noise power at one sensor."""
        return self._shaped(self.details.snr_db)

    @property
    def fits(self) -> NDArray[np.bool_]:
        """[...], whether the angles can be trusted to within their deviations."""
        return self._shaped(self.details.fits)[()]

    @cached_property
    def ambiguous(self) -> NDArray[np.bool_]:
        """[..., K], true where another direction, perhaps out of view, gives the same data."""
        flags = ~np.isnan(self.directions[..., 0])
        with np.errstate(all="ignore"):
            others = aliases(self.geometry, self.directions[flags], self.details.covariance[flags])
        flags[flags.copy()] = ~np.isnan(others).all((1, 2))
        return self._shaped(flags)

    @property
    def spacing(self) -> float | None:
        """In wavelengths, or None for any array but a uniform line."""
        return spacing_of(self.geometry)

    def __repr__(self) -> str:
        height = () if self.elevation is None else ("elevation", "elevation_std")
        names = ("angles", "std", *height, "snr_db", "count", "fits")
        return f"Estimate({', '.join(f'{name}={getattr(self, name)}' for name in names)})"

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle with the details worked out, so that results can cross between processes."""
        return Estimate, (self.geometry, self.directions, self._batch, self.details)
