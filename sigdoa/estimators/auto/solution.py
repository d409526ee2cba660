"""One explanation of each covariance in a batch."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Solution(NamedTuple):
    """Costs and gains are in nats. Sources beyond a row's count are NaN."""

    omega: Tensor  # [B, K]
    deviation: Tensor  # [B, K]
    power: Tensor  # [B, K]
    split_score: Tensor  # [B, K], Gaussian evidence that a source is two
    noise: Tensor  # [B], like all that follow
    evidence_cost: Tensor  # of the data, and of the nuisance parameters that were spent on it
    prior_cost: Tensor  # of the directions and powers
    misfit: Tensor  # residual energy over what sampling gives
    unexplained: Tensor  # the misfit is significant
    hints_correlation: Tensor
    hints_errors: Tensor
    hints_reflection: Tensor  # the model's sensor errors look like a plane wave
    correlated: Tensor  # the model has correlated sources
    error_size: Tensor  # the model's rms sensor errors: the larger of log gain and phase
    leftover_gain: Tensor  # from the best place for one more source
    leftover_omega: Tensor
    leftover_power: Tensor
    leftover_share: Tensor  # of a significant misfit; 1 where there is none

    @property
    def cost(self) -> Tensor:
        return self.evidence_cost + self.prior_cost

    @property
    def suspect(self) -> Tensor:
        return self.unexplained | self.hints_correlation | self.hints_errors

    @property
    def found(self) -> Tensor:
        return (~self.omega.isnan()).sum(-1)

    def select(self, rows: Tensor) -> "Solution":
        return Solution._make(field[rows] for field in self)

    def widened(self, sources: int) -> "Solution":
        extra = (0, max(0, sources - self.omega.shape[-1]))
        return Solution._make(
            functional.pad(field, extra, value=torch.nan) if field.ndim == 2 else field
            for field in self
        )

    def with_rows(self, rows: Tensor, other: "Solution", where: Tensor | None = None) -> "Solution":
        """Replace `rows` by `other`, or only those of them `where` says."""
        if where is not None:
            rows, other = rows[where], other.select(where)
        mine, theirs = self.widened(other.omega.shape[-1]), other.widened(self.omega.shape[-1])
        return Solution._make(
            old.index_copy(0, rows, new) for old, new in zip(mine, theirs, strict=True)
        )
