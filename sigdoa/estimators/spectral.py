"""Estimators that pick the peaks of a spatial spectrum."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from sigdoa.estimators.polynomials import coefficients, on_circle, on_grid, polish
from sigdoa.estimators.problem import Problem
from sigdoa.readouts import peaks

_POINTS_PER_BEAM = 64


def bartlett_matrix(problem: Problem, sources: int) -> Tensor:
    """P = a^H R a (Bartlett, 1948)."""
    return problem.covariance


def mvdr_matrix(problem: Problem, sources: int) -> Tensor:
    """P = 1 / (a^H R^-1 a) (Capon, 1969)."""
    return (problem.vectors / problem.values.unsqueeze(1)) @ problem.vectors.mH


def music_matrix(problem: Problem, sources: int) -> Tensor:
    """P = 1 / (a^H E E^H a), where E spans the noise subspace (Schmidt, 1986)."""
    noise = problem.vectors[..., : problem.sensors - sources]
    return noise @ noise.mH


@dataclass(frozen=True)
class Spectrum:
    matrix: Callable[[Problem, int], Tensor]
    power: int  # the spectrum is the matrix's quadratic form to the power 1 or -1

    def values(self, problem: Problem, sources: int, omega: Tensor) -> Tensor:
        """[G] -> [B, G]."""
        form = coefficients(self.matrix(problem, sources))
        return on_grid(form, omega).clamp(min=1e-16) ** self.power

    def __call__(self, problem: Problem, sources: int) -> Tensor:
        """The highest peaks, found on a fine grid and then freed from it."""
        form = coefficients(self.matrix(problem, sources)) * self.power
        points = _POINTS_PER_BEAM * 2 ** math.ceil(math.log2(max(problem.sensors, 16)))
        heights = problem.band.mask(on_circle(form, points), -torch.inf)
        step = 2 * math.pi / points
        return polish(form, step * peaks(heights, sources, circular=True), step)


SPECTRA = {
    "bartlett": Spectrum(bartlett_matrix, 1),
    "mvdr": Spectrum(mvdr_matrix, -1),
    "music": Spectrum(music_matrix, -1),
}
