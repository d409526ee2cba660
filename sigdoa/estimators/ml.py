"""Stochastic maximum likelihood for sources of any covariance, with a global search."""

import numpy as np

from sigdoa.estimators.descent import REACH, Proposal, cheapest, descend, distinct_starts, propose
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.estimators.subspace import averaged, esprit
from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.scan import DENSITY, scanner
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.linalg import adjoint

_TOLERANCE = 0.01  # nats
_WORTH_ANOTHER_SWEEP = 0.1  # nats
_CHUNK_ENTRIES = 2**21  # of covariances or scans, over all their starts
_SWEEPS = 4
_PLACES = 3  # tried for each source in a sweep
_SPLIT = 0.08  # beamwidths from a source to each of its halves


def maximum_likelihood(problem: Problem, sources: int) -> Batch:
    """Refine several starts, then move each source in turn to its best place in the whole view.

    The second part is alternating projection (Ziskind and Wax, 1988).
    """
    scanned = len(scanner(problem.manifold, 2 * DENSITY).points)
    entries = max(problem.sensors**2 * (1 + _PLACES * sources), scanned)
    parts = chunks(len(problem), entries, _CHUNK_ENTRIES)
    return np.concatenate([_search(problem.select(part), sources) for part in parts])


def _search(problem: Problem, sources: int) -> Batch:
    manifold, directions = problem.manifold, problem.no_directions()
    for _ in range(sources - 1):
        directions, _ = refine(problem, with_one_more(problem, directions))
    starts = with_one_more(problem, directions)
    if sources == 1:
        return refine(problem, starts)[0]
    for k in range(sources - 1):  # a source that may be two
        for axis in _SPLIT * manifold.beamwidth * np.eye(manifold.space.dimensions):
            halves = manifold.space.moved(directions[:, [k, k]], np.array([axis, -axis]))
            starts.append(np.concatenate([np.delete(directions, k, 1), halves], axis=1))
    directions, cost = refine(problem, starts + _coherent_starts(problem, directions))
    rows = np.arange(len(problem))
    for _ in range(_SWEEPS):
        part, before, cost_before = problem.select(rows), directions[rows], cost[rows]
        others = [np.delete(before, k, 1) for k in range(sources)]
        moves = [move for rest in others for move in with_one_more(part, rest, _PLACES)]
        directions[rows], cost[rows] = refine(part, [before, *moves])
        rows = rows[cost[rows] < cost_before - _WORTH_ANOTHER_SWEEP]
        if not len(rows):
            break
    return directions


def _coherent_starts(problem: Problem, fewer: Batch) -> list[Batch]:
    """The side lobes of coherent sources can add up to the highest peak, and mislead `fewer`.

    On a uniform line, smoothing parts those sources. Elsewhere, lower peaks are tried in its place.
    """
    sources = fewer.shape[1] + 1
    if not problem.manifold.spacing:
        lower = with_one_more(problem, fewer[:, :-1], _PLACES + 1)[1:]
        rivals = [with_one_more(problem, np.where(np.isnan(x), fewer, x))[0] for x in lower]
        return [SPECTRA["music"](problem, sources), *rivals]
    subarrays = (problem.sensors, max(sources + 1, 2 * problem.sensors // 3))
    return [esprit(averaged(problem, subarray, backward=True), sources) for subarray in subarrays]


def with_one_more(problem: Problem, directions: Batch, places: int = 1) -> list[Batch]:
    """Append, in turn, the peaks of a^H Π R Π a / a^H Π a, where Π removes `directions`."""
    basis = np.linalg.qr(problem.manifold.response(directions)).Q
    outside = np.eye(problem.sensors) - basis @ adjoint(basis)
    scan = scanner(problem.manifold, 2 * DENSITY)
    captured = scan(outside @ problem.covariance @ outside)
    found = scan.peaks(captured / (scan(outside) + 1e-3 * problem.sensors), places)
    found[:, 0] = np.where(np.isnan(found[:, 0]), scan.points[0], found[:, 0])  # a level scan
    return [np.concatenate([directions, found[:, [place]]], axis=1) for place in range(places)]


def refine(problem: Problem, starts: list[Batch]) -> tuple[Batch, Batch]:
    """The best of the local maxima that the starts lead to, and its cost."""
    manifold, snapshots, sources = problem.manifold, problem.snapshots, starts[0].shape[1]
    damping = np.eye(sources * manifold.space.dimensions) / (REACH * manifold.beamwidth) ** 2
    start, owners = distinct_starts(manifold, starts)

    def evaluate(directions: Batch, rows: Batch) -> Proposal:
        fit = ConcentratedLikelihood.at(manifold, problem.covariance[owners[rows]], directions)
        information = snapshots * fit.information() + damping
        cost, score = snapshots * fit.cost(), snapshots * fit.score()
        return propose(cost, score, information, manifold, sources)

    def move(directions: Batch, step: Batch) -> Batch:
        return manifold.space.confined(
            manifold.space.moved(directions, step.reshape(len(step), sources, -1))
        )

    directions, cost, step = descend(evaluate, move, manifold.space.confined(start), _TOLERANCE)
    best = cheapest(cost, owners)
    return move(directions[best], step[best]), cost[best]
