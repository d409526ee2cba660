"""Estimators that need no search."""

import torch
from torch import Tensor

from sigdoa.estimators.polynomials import coefficients
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.roots import inner_roots
from sigdoa.estimators.spectral import music_matrix


def root_music(problem: Problem, sources: int) -> Tensor:
    """The roots of MUSIC's polynomial that are nearest to the unit circle (Barabell, 1983)."""
    roots = inner_roots(coefficients(music_matrix(problem, sources)))
    omega, nearness = roots.angle(), roots.abs()
    if not problem.band.whole:
        # Measure to the arc that is in view, so a source on its very edge is still found.
        nearness = -torch.hypot(1 - nearness, 3 * problem.band.excess(omega).clamp(min=0))
    return omega.gather(-1, nearness.topk(sources).indices)


def esprit(problem: Problem, sources: int) -> Tensor:
    """The least-squares rotation between two overlapping subarrays (Roy and Kailath, 1989)."""
    signal = problem.vectors[..., -sources:]
    later = signal[:, 1:]
    adjoint = later.mH.resolve_conj()
    rotation, _ = torch.linalg.solve_ex(adjoint.bmm(later), adjoint.bmm(signal[:, :-1]))
    return torch.linalg.eigvals(rotation.nan_to_num(0, 0, 0)).angle()
