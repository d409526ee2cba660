"""Quick tests of whether wavefronts may be curved, so that the near field is worth a fit."""

from typing import NamedTuple

import numpy as np

from sigdoa.estimators.counting import evident_rank
from sigdoa.estimators.problem import Problem
from sigdoa.model.near_field import NearField
from sigdoa.model.scan import strongest_directions
from sigdoa.support.batches import Batch, Rows, by_count
from sigdoa.support.linalg import adjoint, finite, identity, solve, squared

_GAIN = 2.7  # nats, which a plane wave with any size of random errors gains once in 100 trials
_LARGE_SHARE = 0.1  # of the signal; waves that leave more explain nothing
_BY_FAR = 4  # a ratio of such shares
_LEAK = 3  # times what sampling puts outside the signal subspace


def slightly_curved(problem: Problem, near: NearField, directions: Batch) -> Batch:
    """[B], where plane waves from `directions` have found the sources, but miss a curvature."""

    def of_count(rows: Rows, count: int) -> list[Batch]:
        part = problem.select(rows)
        if 0 < count < problem.sensors - near.space.dimensions / 2:
            return [_student(part, near, directions[rows, :count])]
        return [np.zeros(len(part), bool)]

    return by_count((~np.isnan(directions[..., 0])).sum(-1), of_count)[0]


class Curvature(NamedTuple):
    """How curved waves explain the signal subspace, beside as many plane waves. Each is [B]."""

    better: Batch
    by_far: Batch
    levelled: Batch  # they do best at one level, as after an automatic gain control


def curvature_of(problem: Problem, near: NearField, sources: int | None) -> Curvature:
    sensors = problem.sensors

    def of_rank(rows: Rows, rank: int) -> Curvature:
        part = problem.select(rows)
        vectors = part.vectors[..., sensors - rank :]
        signal = vectors * np.sqrt(part.values[:, np.newaxis, sensors - rank :])
        far, curved = (
            strongest_directions(own, vectors @ adjoint(vectors), rank)
            for own in (part.manifold, near)
        )
        plane, fading, level = (
            _unexplained(signal, own.response(peaks))
            for own, peaks in [(part.manifold, far), (near, curved), (near.at_one_level, curved)]
        )
        left = np.where(levelled := _BY_FAR * level < fading, level, fading)
        better = left < np.minimum(plane * np.exp(-_GAIN * rank / (sensors - rank)), _LARGE_SHARE)
        return Curvature(better, better & (_BY_FAR * left < plane), levelled)

    most = min(sensors - 2, sources or sensors)
    ranks = evident_rank(problem.values, problem.snapshots).clip(1, most)
    return Curvature(*by_count(ranks, of_rank))


def _unexplained(signal: Batch, steering: Batch) -> Batch:
    """The share of the signal's power outside the waves' span, [B]."""
    basis = np.linalg.qr(finite(steering)).Q
    return 1 - squared(adjoint(basis) @ signal).sum((1, 2)) / squared(signal).sum((1, 2))


def leave_subspace(problem: Problem, directions: Batch) -> Batch:
    """[B], whether plane waves lie further from the signal subspace than sampling would put them.

    That is (M - K) σ² λ / (N (λ - σ²)²) for the eigenvalue λ (Kaveh and Barabell, 1986).
    """
    count, rest = directions.shape[1], problem.sensors - directions.shape[1]
    if not count or rest < 2:
        return np.zeros(len(problem), bool)
    noise, signal = problem.values[:, [rest // 2]], problem.values[:, rest:]
    expected = (signal * noise / (signal - noise) ** 2).sum(-1) * (rest / problem.snapshots)
    leak = squared(adjoint(problem.vectors[..., :rest]) @ problem.manifold.response(directions))
    return np.nansum(leak, (1, 2)) > _LEAK * problem.sensors * expected


def _student(problem: Problem, near: NearField, directions: Batch) -> Batch:
    """Student's test of each wavefront's error for a part along its slope by the curvature.

    With beams B = A⁺ toward the sources, the errors are (I - A B) R Bᴴ (B R Bᴴ)⁻¹.
    """
    count, plane = directions.shape[1], near.space.joined(directions)
    steering = problem.manifold.response(directions)
    beams = solve(adjoint(steering) @ steering + 1e-9 * identity(count), adjoint(steering))
    heard = beams @ problem.covariance
    waves = adjoint(solve(heard @ adjoint(beams), heard))
    columns = np.concatenate([near.derivatives(plane, steering), waves[..., np.newaxis]], axis=-1)
    flat = columns.reshape(len(columns), problem.sensors, -1)
    columns = (flat - steering @ (beams @ flat)).reshape(columns.shape).swapaxes(1, 2)
    # Of the triangle's last column, the last entry is what is left, and the one above is along s.
    triangle = np.linalg.qr(finite(np.concatenate([columns.real, columns.imag], axis=2))).R
    along, left = triangle[..., -2, -1] * np.sign(triangle[..., -2, -2]), triangle[..., -1, -1]
    freedom = 2 * (problem.sensors - count) - near.space.dimensions
    return ((along > 0) & (freedom / 2 * np.log1p((along / left) ** 2) > _GAIN)).any(-1)
