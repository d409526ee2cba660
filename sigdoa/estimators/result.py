"""What `sigdoa.estimate` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Details(NamedTuple):
    std: NDArray[np.float64]
    snr_db: NDArray[np.float64]
    fits: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Estimate:
    """Sources are ascending by angle along the last axis, with NaN beyond each count."""

    angles: NDArray[np.float64]  # [..., K], degrees
    spacing: float  # wavelengths
    # Deferred, because for a classical method the details cost more than the angles.
    _assess: Callable[[], Details] | Details

    @cached_property
    def _details(self) -> Details:
        return self._assess() if callable(self._assess) else self._assess

    @property
    def count(self) -> NDArray[np.int64]:
        """[...]."""
        return np.isfinite(self.angles).sum(-1)

    @property
    def std(self) -> NDArray[np.float64]:
        """[..., K], the standard deviation of each angle in degrees."""
        return self._details.std

    @property
    def snr_db(self) -> NDArray[np.float64]:
        """[..., K], each source's power over the noise power at one sensor."""
        return self._details.snr_db

    @property
    def fits(self) -> NDArray[np.bool_]:
        """[...], false where the sources do not explain the covariance and cannot be trusted."""
        return self._details.fits[()]

    @property
    def ambiguous(self) -> NDArray[np.bool_]:
        """[..., K], true where another angle, perhaps outside the view, gives the same data."""
        return np.abs(np.sin(np.deg2rad(self.angles))) > 1 / self.spacing - 1

    def __repr__(self) -> str:
        names = ("angles", "std", "snr_db", "count", "fits")
        return f"Estimate({', '.join(f'{name}={getattr(self, name)}' for name in names)})"

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle with the details worked out, so that results can cross between processes."""
        return Estimate, (self.angles, self.spacing, self._details)
