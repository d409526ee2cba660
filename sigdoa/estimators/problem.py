"""What every estimator is given, and what it gives back."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from sigdoa.model.band import Band


@dataclass(frozen=True)
class Problem:
    """Positive definite covariances with a trace of about one."""

    covariance: Tensor  # [B, M, M]
    values: Tensor  # [B, M], ascending eigenvalues
    vectors: Tensor  # [B, M, M], one eigenvector per column
    snapshots: int
    band: Band

    @property
    def sensors(self) -> int:
        return self.values.shape[-1]

    def __len__(self) -> int:
        return self.values.shape[0]

    def select(self, rows: Tensor | slice) -> Self:
        return replace(
            self,
            covariance=self.covariance[rows],
            values=self.values[rows],
            vectors=self.vectors[rows],
        )


@dataclass(frozen=True)
class Quality:
    """What is known about sources beside their directions."""

    deviation: Tensor  # [B, K], of omega
    power: Tensor  # [B, K]
    noise: Tensor  # [B]
    fits: Tensor  # [B], whether the sources explain the covariance

    def reordered(self, order: Tensor) -> Self:
        """Of the sources `order` [B, K'] picks."""
        deviation, power = self.deviation.gather(-1, order), self.power.gather(-1, order)
        return replace(self, deviation=deviation, power=power)


def merged(
    problem: Problem, answers: list[tuple[Tensor, Tensor, Quality]]
) -> tuple[Tensor, Quality]:
    """One omega and quality from (rows, omega, quality), NaN-padded. Later rows replace earlier."""
    width = max(omega.shape[-1] for _, omega, _ in answers)
    columns = problem.values.new_full((3, len(problem), width), torch.nan)
    noise = torch.empty_like(problem.values[:, 0])
    fits = torch.empty_like(noise, dtype=torch.bool)
    for rows, omega, quality in answers:
        columns[:, rows] = torch.nan
        for column, values in zip(columns, (omega, quality.deviation, quality.power), strict=True):
            column[rows, : values.shape[-1]] = values
        noise[rows], fits[rows] = quality.noise, quality.fits
    return columns[0], Quality(columns[1], columns[2], noise, fits)
