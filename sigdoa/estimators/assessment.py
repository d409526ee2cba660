"""The quality of directions that came from a classical method or a trained model."""

import numpy as np

from sigdoa.estimators.auto.estimator import auto
from sigdoa.estimators.levels import at_one_level
from sigdoa.estimators.problem import Problem, Sources
from sigdoa.support.batches import Batch, Rows, by_count, pick

_FURTHEST = 0.25  # beamwidths that a trusted direction can be from the likelihood's


def assess(problem: Problem, directions: Batch) -> Sources:
    """Each direction is as uncertain as `auto`'s for the same count, plus its distance from that.

    `directions` is [B, K, C], with NaN after those that were found.
    """
    space, (problem, levelled) = problem.space, at_one_level(problem)

    def of_count(rows: Rows, count: int) -> Sources:
        own = directions[rows, :count]
        reference = auto(problem.select(rows), count, start=own)
        order = matched(space.distance(own[:, :, None], reference.directions[:, None]))
        offset = space.offset(own, pick(reference.directions, order))
        covariance = pick(reference.covariance, order) + space.square_error(own, offset)
        near = (offset**2).sum(-1) < (_FURTHEST * problem.manifold.beamwidth) ** 2
        fits = reference.fits & near.all(-1)
        power, inverse_range = pick(reference.power, order), pick(reference.inverse_range, order)
        return Sources(own, covariance, power, reference.noise, fits, levelled[rows], inverse_range)

    counts = (~np.isnan(directions[..., 0])).sum(-1)
    found = Sources(*by_count(counts, of_count))

    def padded(column: Batch) -> Batch:
        missing = (0, directions.shape[1] - column.shape[1])
        return np.pad(
            column, [(0, 0), missing, *[(0, 0)] * (column.ndim - 2)], constant_values=np.nan
        )

    each = {name: padded(getattr(found, name)) for name in ("covariance", "power", "inverse_range")}
    return found._replace(directions=directions, **each)


def matched(distances: Batch) -> Batch:
    """For each row of [B, K, K], its own column. The nearest pairs are matched first."""
    batch, count, _ = distances.shape
    distances, rows = np.nan_to_num(distances, nan=1e9), np.arange(batch)
    order = np.zeros((batch, count), np.intp)
    for _ in range(count):
        row, column = np.divmod(distances.reshape(batch, -1).argmin(-1), count)
        order[rows, row] = column
        distances[rows, row] = distances[rows, :, column] = np.inf
    return order
