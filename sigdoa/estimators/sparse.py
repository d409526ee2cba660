"""Estimators that fit a power to every direction of a grid, of which most end at zero.

Both model the covariance as Σ = Σ_g p_g a_g a_g^H + σ I, and multiply each power by a factor
until they settle. Shapes: B batch, M sensors, G directions.
"""

import numpy as np

from sigdoa.estimators.problem import Problem
from sigdoa.model.scan import DENSITY, Scanner, scanner
from sigdoa.support.batches import Batch, chunks, pick
from sigdoa.support.linalg import diagonal, inverse, solve

_LINE_DENSITY = 32
_CHUNK_ENTRIES = 2**16
_ITERATIONS = 122
_NEWTON_STEPS = range(42, _ITERATIONS - 1, 3)  # the others leave the powers time to gather first
_ACTIVE = 24  # the largest powers, which a Newton step moves
_TO_BOUNDARY = 0.9  # the most of a power that it takes away
_FLOOR = 1e-14  # of a power, so that it can come back
_SHARPENING = 4  # the start is MVDR's spectrum to this power, which saves most of the iterations
_SPARE_PEAKS = 4
_REACH = 0.25  # beamwidths from a peak, within which power belongs to it


def sbl(problem: Problem, sources: int) -> Batch:
    """Sparse Bayesian learning (Gerstoft, Mecklenbräuker, Xenaki and Nannuru, 2016).

    It maximises the likelihood of Σ by p ← p a^H Σ⁻¹ R Σ⁻¹ a / a^H Σ⁻¹ a.
    """
    return _fit(problem, sources, problem.covariance, None)


def spice(problem: Problem, sources: int) -> Batch:
    """Sparse iterative covariance-based estimation (Stoica, Babu and Li, 2011), as SPICE+.

    It minimises tr(Σ⁻¹ R) + tr(R⁻¹ Σ) by p ← p (a^H Σ⁻¹ R Σ⁻¹ a / a^H R⁻¹ a)^½. With fewer
    snapshots than sensors R has no inverse, and the criterion is tr(Σ⁻¹ R²) + tr(Σ).
    """
    sample = problem.covariance
    if problem.snapshots >= problem.sensors:
        return _fit(problem, sources, sample, inverse(sample))
    return _fit(problem, sources, sample @ sample, 0 * sample + np.eye(problem.sensors))


def _fit(problem: Problem, sources: int, data: Batch, weights: Batch | None) -> Batch:
    manifold, found = problem.manifold, []
    scan = scanner(manifold, _LINE_DENSITY if manifold.space.dimensions == 1 else DENSITY)
    loading = problem.sensors / (problem.snapshots**2)  # keeps few snapshots from making nulls
    for rows in chunks(len(problem), len(scan.points), _CHUNK_ENTRIES):
        capon = scan(inverse(problem.covariance[rows] + loading * np.eye(problem.sensors)))
        start = np.abs(capon) ** -_SHARPENING
        start = np.column_stack([start / start.sum(-1, keepdims=True), np.ones(len(start))])
        fixed = None if weights is None else _forms(scan, weights[rows])
        powers = _settled(scan, start / problem.sensors + _FLOOR, data[rows], fixed)
        found.append(_centres(scan, powers[:, :-1], sources))
    return np.concatenate(found)


def _forms(scan: Scanner, matrices: Batch) -> Batch:
    """a^H X a for each direction, and tr X for the noise: [B, M, M] -> [B, G + 1]."""
    return np.column_stack([scan(matrices), diagonal(matrices).sum(-1)])


def _settled(scan: Scanner, powers: Batch, data: Batch, fixed: Batch | None) -> Batch:
    """Iterate [B, G + 1] powers, with SPICE's `fixed` denominators or else SBL's.

    The factors alone take thousands of iterations to part close sources, so Newton steps toward
    the same optimum come between them.
    """
    power = 1 if fixed is None else 0.5
    for iteration in range(_ITERATIONS):
        model = scan.sum_of(powers[:, :-1])
        diagonal(model)[...] += powers[:, -1:]
        precision = inverse(model)
        whitened = precision @ data @ precision
        seen = np.abs(_forms(scan, whitened))
        expected = np.abs(_forms(scan, precision)) if fixed is None else fixed
        if iteration in _NEWTON_STEPS:
            _newton_step(scan, powers, expected - seen, precision, whitened / power)
        else:
            powers = powers * (seen / expected) ** power + _FLOOR
    return powers


def _newton_step(scan: Scanner, powers: Batch, slope: Batch, left: Batch, right: Batch) -> None:
    """In place, scaled so that the powers stay positive (Coleman and Li, 1996).

    With the curvature H = Re(A^H left A ∘ (A^H right A)*), each p becomes p (1 + δ), where
    (p H p + diag |p slope|) δ = -p slope.
    """
    count = min(_ACTIVE, len(scan.points))
    active = np.argpartition(-powers[:, :-1], count - 1)[:, :count]
    steering, own = scan.steering[active], pick(powers, active)
    first, second = (steering.conj() @ matrix @ steering.mT for matrix in (left, right))
    curvature = (first * second.conj()).real * own[..., np.newaxis] * own[:, np.newaxis]
    pull = -own * pick(slope, active)
    diagonal(curvature)[...] += np.abs(pull) + 1e-12 * diagonal(curvature)
    step = np.nan_to_num(solve(curvature, pull[..., np.newaxis])[..., 0])
    step /= np.maximum(-step.min(-1, keepdims=True) / _TO_BOUNDARY, 1)
    np.put_along_axis(powers, active, own * (1 + step), -1)


def _centres(scan: Scanner, powers: Batch, sources: int) -> Batch:
    """The centroids of the peaks that hold the most power, which nearby points share."""
    manifold, peaks = scan.manifold, scan.peaks(powers, sources + _SPARE_PEAKS)
    for _ in range(2):  # the second time, the lighter peaks' power goes to their neighbours
        offsets = manifold.space.offset(peaks[:, :, np.newaxis], scan.points)  # [B, K, G, C]
        distance = np.nan_to_num(np.sqrt((offsets**2).sum(-1)), nan=np.inf)
        own = distance <= np.minimum(distance.min(1, keepdims=True), _REACH * manifold.beamwidth)
        mass = (own * powers[:, np.newaxis])[..., np.newaxis]
        shift = (mass * offsets).sum(2) / mass.sum(2)
        heaviest = np.argsort(-mass.sum((2, 3)))[:, :sources]
        peaks = pick(manifold.space.moved(peaks, manifold.space.along(peaks, shift)), heaviest)
    return peaks
