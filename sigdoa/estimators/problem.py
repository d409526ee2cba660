"""What every estimator is given, and what the likelihood says of the sources that it finds."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sigdoa.batches import Batch, Rows
from sigdoa.model.geometry import Geometry
from sigdoa.model.linalg import eigh


@dataclass(frozen=True)
class Problem:
    """Positive definite covariances with a trace of about one."""

    geometry: Geometry
    snapshots: int
    covariance: Batch  # [B, M, M]
    values: Batch  # [B, M], ascending eigenvalues
    vectors: Batch  # [B, M, M], one eigenvector per column

    @classmethod
    def of(cls, geometry: Geometry, snapshots: int, covariance: Batch) -> Self:
        return cls(geometry, snapshots, covariance, *eigh(covariance))

    @property
    def sensors(self) -> int:
        return self.geometry.sensors

    def __len__(self) -> int:
        return len(self.values)

    def select(self, rows: Rows) -> Self:
        matrices = (self.covariance[rows], self.values[rows], self.vectors[rows])
        return type(self)(self.geometry, self.snapshots, *matrices)

    def no_directions(self) -> Batch:
        return np.empty((len(self), 0, self.geometry.positions.shape[-1]))


class Sources(NamedTuple):
    """NaN fills the places beyond a row's count."""

    directions: Batch  # [B, K, C]
    covariance: Batch  # [B, K, D, D], of each direction along its tangents
    power: Batch  # [B, K]
    noise: Batch  # [B]
    fits: Batch  # [B], whether the directions can be trusted to within their deviations
