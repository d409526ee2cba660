"""Estimators that need no search, but a uniform line: the array itself, or its coarray."""

import numpy as np

from sigdoa.estimators.problem import Problem
from sigdoa.estimators.roots import inner_roots
from sigdoa.estimators.spectral import music_matrix
from sigdoa.model.coarray import coarray, uniform_run
from sigdoa.model.covariance import forward_backward, smooth
from sigdoa.model.directions import Line
from sigdoa.model.manifold import Manifold
from sigdoa.model.points import uniform_line
from sigdoa.support.batches import Batch, pick
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import adjoint, diagonal, eigvals, finite, solve


def _uniform_line(manifold: Manifold, sensors: int) -> Manifold:
    assert manifold.lattice
    return uniform_line(sensors, manifold.lattice.pitch, manifold.space.fov)


def on_uniform_line(problem: Problem, sources: int, method: str) -> Problem:
    """The problem itself, its sensors put in order, or that of its coarray's uniform part."""
    manifold = problem.manifold
    if manifold.spacing:
        return problem
    if uniform_run(manifold) <= max(sources, 1):
        raise InputError(
            f"{method} needs a uniform line, or a sparse one whose coarray has {max(sources, 1)} "
            "lags in a row; use auto, ml, music, mvdr or bartlett"
        )
    assert manifold.lattice
    baselines = coarray(manifold)
    line, indices = _uniform_line(manifold, baselines.run), manifold.lattice.indices
    if indices.max() + 1 == len(set(indices)) == problem.sensors:
        order = indices.argsort()
        return Problem.of(line, problem.snapshots, problem.covariance[:, order[:, None], order])
    virtual = Problem.of(line, problem.snapshots, baselines.augmented(problem.covariance))
    lift = np.maximum(-2 * virtual.values[:, :1], 0)  # averaging need not keep it positive
    diagonal(virtual.covariance)[...] += lift
    virtual.values[...] += lift
    return virtual


def averaged(problem: Problem, subarray: int, backward: bool) -> Problem:
    """A uniform line after spatial smoothing and, if `backward`, forward-backward averaging."""
    covariance = smooth(problem.covariance, subarray)
    line = _uniform_line(problem.manifold, subarray)
    return Problem.of(
        line, problem.snapshots, forward_backward(covariance) if backward else covariance
    )


def _directions(line: Manifold, turns: Batch) -> Batch:
    """From z = exp(j 2π d w), [B, K] -> [B, K, 1]."""
    phases = np.arctan2(turns.imag, turns.real)[..., np.newaxis]
    return phases / (2 * np.pi * (line.spacing or np.nan))


def root_music(problem: Problem, sources: int) -> Batch:
    """The roots of a(z)^H E E^H a(z) that are nearest to the unit circle (Barabell, 1983)."""
    line = problem.space
    roots = inner_roots(coarray(problem.manifold).sums(music_matrix(problem, sources)))
    directions = _directions(problem.manifold, roots)
    distance = 1 - np.abs(roots)
    assert isinstance(line, Line)
    if line.limits[1] - line.limits[0] < line.period:
        # Measure to the arc that is in view, so a source on its very edge is still found.
        outside = line.distance(directions, line.confined(directions)) / line.period
        distance = np.hypot(distance, 6 * np.pi * outside)
    return pick(directions, distance.argsort(-1)[:, :sources])


def esprit(problem: Problem, sources: int) -> Batch:
    """The eigenvalues of Ψ in E₂ Ψ = E₁, for two overlapping subarrays (Roy and Kailath, 1989)."""
    signal = problem.vectors[..., -sources:]
    later = signal[:, 1:]
    back = adjoint(later)
    rotation = solve(back @ later, back @ signal[:, :-1])
    return _directions(problem.manifold, eigvals(finite(rotation)))
