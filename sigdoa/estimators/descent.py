"""Damped Fisher scoring of a batch from several starts. Each row stops when it has converged."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import finite, solve

REACH = 1 / 3  # the furthest that one step moves a direction, in beamwidths

_ITERATIONS = 30
_RETREAT = 0.3
_SAME_START = 0.02  # beamwidths


class Proposal(NamedTuple):
    cost: Batch  # [B], in nats
    step: Batch  # [B, P]
    gain: Batch  # [B], the fall in cost that the step promises


def propose(
    cost: Batch, score: Batch, information: Batch, manifold: Manifold, sources: int
) -> Proposal:
    """The step F⁻¹ g. The parameters begin with each source's direction."""
    step = finite(solve(information, score[..., np.newaxis])[..., 0])
    gain = np.vecdot(step, score) / 2
    furthest = np.abs(step[:, : sources * manifold.space.dimensions]).max(
        -1, keepdims=True, initial=0
    )
    return Proposal(cost, step / np.maximum(furthest / (REACH * manifold.beamwidth), 1), gain)


def descend(
    evaluate: Callable[[Batch, Batch], Proposal],
    move: Callable[[Batch, Batch], Batch],
    start: Batch,
    tolerance: float,
) -> tuple[Batch, Batch, Batch]:
    """Minimise `evaluate(parameters, rows).cost`. Returns the parameters, cost and next step.

    A step that promises less than `tolerance` is left to the caller, who may take it unchecked.
    """
    parameters, rows = start.copy(), np.arange(len(start))
    cost, step, gain = evaluate(parameters, rows)
    for _ in range(_ITERATIONS):
        rows = rows[gain[rows] > tolerance]
        if not len(rows):
            break
        trial = move(parameters[rows], step[rows])
        new = evaluate(trial, rows)
        better = new.cost < cost[rows]
        step[rows] *= _RETREAT
        gain[rows] = np.minimum(gain[rows], 30) * _RETREAT
        moved = rows[better]
        parameters[moved], cost[moved] = trial[better], new.cost[better]
        step[moved], gain[moved] = new.step[better], new.gain[better]
    return parameters, cost, step


def distinct_starts(manifold: Manifold, starts: Sequence[Batch]) -> tuple[Batch, Batch]:
    """The starts [B, K, C] that are neither NaN nor like an earlier one, and the row of each."""
    kept = []
    for number, start in enumerate(starts):
        usable = ~np.isnan(start).any((1, 2))
        for earlier in starts[:number]:
            apart = manifold.space.distance(start[:, :, np.newaxis], earlier[:, np.newaxis])
            nearest = np.maximum(apart.min(1, initial=np.inf), apart.min(2, initial=np.inf))
            usable &= ~(nearest.max(-1, initial=0) < _SAME_START * manifold.beamwidth)
        kept.append(np.flatnonzero(usable))
    return np.concatenate([s[rows] for s, rows in zip(starts, kept, strict=True)]), np.concatenate(
        kept
    )


def cheapest(cost: Batch, rows: Batch) -> Batch:
    """Among the starts of each row, the index of the one with the lowest cost."""
    order = np.lexsort((cost, rows))  # NaN goes last
    return order[np.flatnonzero(np.diff(rows[order], prepend=-1))]
