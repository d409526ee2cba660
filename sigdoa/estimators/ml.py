"""Stochastic maximum likelihood for sources of any covariance, with a global search."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from sigdoa.chunks import spans
from sigdoa.estimators.descent import Proposal, cheapest, descend, propose, reach
from sigdoa.estimators.polynomials import coefficients, on_circle
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.subspace import esprit
from sigdoa.model.array import steering
from sigdoa.model.concentrated import Concentrated
from sigdoa.model.covariance import forward_backward, smooth
from sigdoa.readouts import peaks

_POINTS_PER_BEAM = 16
_TOLERANCE = 0.01  # nats
_ITERATIONS = 25
_CHUNK_ENTRIES = 2**21  # of covariances, over all their starts
_SWEEPS = 4
_PLACES = 3  # tried for each source in a sweep


def averaged(problem: Problem, subarray: int, backward: bool) -> Problem:
    """The problem after spatial smoothing and, if `backward`, forward-backward averaging."""
    covariance = smooth(problem.covariance, subarray)
    if backward:
        covariance = forward_backward(covariance)
    values, vectors = torch.linalg.eigh(covariance)
    return replace(problem, covariance=covariance, values=values, vectors=vectors)


def smoothed_esprit(problem: Problem, sources: int) -> Tensor:
    """A start that holds for coherent sources and for a single snapshot."""
    subarray = max(sources + 1, 2 * problem.sensors // 3)
    return esprit(averaged(problem, subarray, backward=True), sources)


def maximum_likelihood(problem: Problem, sources: int) -> Tensor:
    """Refine several starts, then move each source in turn to its best place in the whole view.

    The second part is alternating projection (Ziskind and Wax, 1988).
    """
    parts = spans(len(problem), problem.sensors**2 * (1 + _PLACES * sources), _CHUNK_ENTRIES)
    return torch.cat([_search(problem.select(part), sources) for part in parts])


def _search(problem: Problem, sources: int) -> Tensor:
    omega = problem.values.new_empty((len(problem), 0))
    for _ in range(sources - 1):
        omega = _refine(problem, _with_one_more(problem, omega, 1))
    starts = _with_one_more(problem, omega, 1)
    if sources == 1:
        return _refine(problem, starts)
    offset = 0.5 / problem.sensors
    for k in range(sources - 1):  # a source that may be two
        starts.append(torch.cat([omega, omega[:, k : k + 1] + offset], dim=-1))
        starts[-1][:, k] -= offset
    starts.append(esprit(averaged(problem, problem.sensors, backward=True), sources))
    starts.append(smoothed_esprit(problem, sources))
    omega = _refine(problem, starts)
    rows = torch.arange(len(problem), device=omega.device)
    for _ in range(_SWEEPS):
        part, before = problem.select(rows), omega[rows]
        others = [before.roll(k, -1)[:, 1:] for k in range(sources)]
        moves = [move for rest in others for move in _with_one_more(part, rest, _PLACES)]
        omega[rows] = _refine(part, [before, *moves])
        rows = rows[_cost(part, omega[rows]) < _cost(part, before) - 10 * _TOLERANCE]
        if not len(rows):
            break
    return omega


def _cost(problem: Problem, omega: Tensor) -> Tensor:
    return problem.snapshots * Concentrated.at(problem.covariance, omega).cost()


def _with_one_more(problem: Problem, omega: Tensor, places: int) -> list[Tensor]:
    """Append, in turn, the directions that capture the most power that the others miss."""
    basis = torch.linalg.qr(steering(omega, problem.sensors)).Q
    outside = torch.eye(problem.sensors, device=basis.device) - basis @ basis.mH
    points = _POINTS_PER_BEAM * problem.sensors
    power = on_circle(coefficients(outside @ problem.covariance @ outside), points)
    norm = on_circle(coefficients(outside), points)
    captured = problem.band.mask(power / (norm + 1e-3 * problem.sensors), -torch.inf)
    found = peaks(captured, places, circular=True).nan_to_num() * (2 * math.pi / points)
    return [torch.cat([omega, place], dim=-1) for place in found.split(1, dim=-1)]


def _refine(problem: Problem, starts: list[Tensor]) -> Tensor:
    """The best of the local maxima that the starts lead to."""
    snapshots, sensors, sources = problem.snapshots, problem.sensors, starts[0].shape[-1]
    damping = torch.eye(sources, device=starts[0].device) / reach(sensors) ** 2

    def evaluate(omega: Tensor, covariance: Tensor) -> Proposal:
        fit = Concentrated.at(covariance, omega)
        information = snapshots * fit.information() + damping
        return propose(
            snapshots * fit.cost(), snapshots * fit.score(), information, sources, sensors
        )

    def move(omega: Tensor, step: Tensor) -> Tensor:
        return problem.band.fold(omega + step)

    covariance = problem.covariance.repeat(len(starts), 1, 1)
    start = problem.band.fold(torch.cat(starts))
    omega = descend(evaluate, move, start, (covariance,), _TOLERANCE, _ITERATIONS)
    if len(starts) == 1:
        return omega
    return omega[cheapest(Concentrated.at(covariance, omega).cost(), len(starts))]
