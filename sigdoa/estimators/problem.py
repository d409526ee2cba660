"""What every estimator is given, and what the likelihood says of the sources that it finds."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sigdoa.model.directions import Directions
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch, Rows
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import eigh
from sigdoa.support.values import positive_number, whole_number

COUNT_RULES = ("mdl", "aic")


@dataclass(frozen=True)
class Request:
    """What a caller asks of a method. `sigdoa.estimate` explains each."""

    sources: int | None = None
    equal_power: bool = False
    forward_backward: bool = False
    subarray: int | None = None
    count_rule: str = "mdl"
    grid_step: float | None = None

    def __post_init__(self) -> None:
        for name, least in ("sources", 0), ("subarray", 2):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(value, name, least))
        if self.grid_step is not None:
            positive_number(self.grid_step, "grid_step")
        if self.count_rule not in COUNT_RULES:
            rules = ", ".join(COUNT_RULES)
            raise InputError(f"count_rule must be one of {rules}, not {self.count_rule!r}")


@dataclass(frozen=True)
class Problem:
    """Positive definite covariances with a trace of about one."""

    manifold: Manifold
    snapshots: int
    covariance: Batch  # [B, M, M]
    values: Batch  # [B, M], ascending eigenvalues
    vectors: Batch  # [B, M, M], one eigenvector per column

    @classmethod
    def of(cls, manifold: Manifold, snapshots: int, covariance: Batch) -> Self:
        return cls(manifold, snapshots, covariance, *eigh(covariance))

    @property
    def sensors(self) -> int:
        return self.manifold.sensors

    @property
    def space(self) -> Directions:
        return self.manifold.space

    def __len__(self) -> int:
        return len(self.values)

    def select(self, rows: Rows) -> Self:
        matrices = (self.covariance[rows], self.values[rows], self.vectors[rows])
        return type(self)(self.manifold, self.snapshots, *matrices)

    def on(self, manifold: Manifold) -> Self:
        return type(self)(manifold, self.snapshots, self.covariance, self.values, self.vectors)

    def no_directions(self) -> Batch:
        return np.empty((len(self), 0, self.space.coordinates))


class Sources(NamedTuple):
    """NaN fills the places beyond a row's count."""

    directions: Batch  # [B, K, C]
    covariance: Batch  # [B, K, D, D], of each direction along its tangents
    power: Batch  # [B, K]
    noise: Batch  # [B]
    fits: Batch  # [B], whether the directions can be trusted to within their deviations
    levelled: Batch  # [B], whether they were found with the channels brought to one level
    inverse_range: Batch  # [B, K, 2], with its deviation; NaN where no curvature shows
