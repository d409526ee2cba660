"""Newton's method on differences."""

from functools import cache
from itertools import combinations_with_replacement, product

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.linalg import eigh, finite


@cache
def stencil(dimensions: int) -> tuple[Batch, Batch, Batch]:
    """Points [P, D], zero first, and the maps from values there to the gradient and Hessian."""
    points = np.array([p for p in product((0, 1, -1), repeat=dimensions) if len(set(p) - {0}) < 2])
    pairs = list(combinations_with_replacement(range(dimensions), 2))
    squares = [points[:, i] * points[:, j] / (1 + (i == j)) for i, j in pairs]
    solution = np.linalg.pinv(np.column_stack([np.ones(len(points)), points, *squares]))
    hessian = np.zeros((dimensions, dimensions, len(points)))
    for (i, j), row in zip(pairs, solution[1 + dimensions :], strict=True):
        hessian[i, j] = hessian[j, i] = row
    return points, solution[1 : 1 + dimensions], hessian


def uphill_inverse(hessians: Batch, least: float = 1e-300) -> Batch:
    """With each curvature's size in its place, so that Newton's step climbs: [..., D, D]."""
    if hessians.shape[-1] == 1:
        return 1 / (np.abs(hessians) + least)
    values, axes = eigh(finite(hessians))
    return axes / (np.abs(values)[..., np.newaxis, :] + least) @ axes.mT
