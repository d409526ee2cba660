"""Estimators that pick the peaks of a spatial spectrum."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sigdoa.estimators.problem import Problem
from sigdoa.model.scan import DENSITY, quadratic_form, strongest_directions
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint

_LINE_DENSITY = 64  # MUSIC's peaks are far narrower than a beam, and a line's scan is cheap


def bartlett_matrix(problem: Problem, sources: int) -> Batch:
    """P = a^H R a (Bartlett, 1948)."""
    return problem.covariance


def mvdr_matrix(problem: Problem, sources: int) -> Batch:
    """P = 1 / (a^H R⁻¹ a) (Capon, 1969)."""
    return (problem.vectors / problem.values[:, np.newaxis]) @ adjoint(problem.vectors)


def music_matrix(problem: Problem, sources: int) -> Batch:
    """P = 1 / (a^H E E^H a), where E spans the noise subspace (Schmidt, 1986)."""
    noise = problem.vectors[..., : problem.sensors - sources]
    return noise @ adjoint(noise)


@dataclass(frozen=True)
class Spectrum:
    matrix: Callable[[Problem, int], Batch]
    power: int  # the spectrum is the matrix's quadratic form to the power 1 or -1

    def values(self, problem: Problem, sources: int, directions: Batch) -> Batch:
        """[G, C] -> [B, G]."""
        form = quadratic_form(problem.manifold, self.matrix(problem, sources), directions)
        return np.maximum(form, 1e-16) ** self.power

    def __call__(self, problem: Problem, sources: int) -> Batch:
        manifold, matrices = problem.manifold, self.matrix(problem, sources) * self.power
        density = _LINE_DENSITY if manifold.space.dimensions == 1 else 2 * DENSITY
        return strongest_directions(manifold, matrices, sources, density)


SPECTRA = {
    "bartlett": Spectrum(bartlett_matrix, 1),
    "mvdr": Spectrum(mvdr_matrix, -1),
    "music": Spectrum(music_matrix, -1),
}
