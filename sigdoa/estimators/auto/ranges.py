"""Where wavefronts may be curved, the same search in the near field competes by its evidence."""

import numpy as np

from sigdoa.estimators.auto.search import Outcome, best_count
from sigdoa.estimators.problem import Problem
from sigdoa.model.near_field import NearField
from sigdoa.support.batches import Batch

_INSIDE = 1.2  # times the largest curvature that is searched, which is among the sensors


def challenged(
    best: Outcome,
    problem: Problem,
    rows: Batch,
    near: NearField,
    sources: int | None,
    equal_power: bool,
) -> Outcome:
    """With the near field's fit in those `rows` where it shows a curvature and costs less."""
    if not len(rows):
        return best
    guess = None
    if sources and best.power.shape[1] >= sources:
        guess = near.space.joined(best.directions[rows, :sources])
    rival = best_count(problem.select(rows).on(near), sources, equal_power, guess)
    directions, covariance, inverse_range = near.flattened(rival.directions, rival.covariance)
    shown = ~np.isnan(inverse_range[..., 0])
    cost = rival.cost + np.nansum(_cost_of_zero(rival) * ~shown, axis=-1)
    inside = (np.abs(rival.directions[..., -1]) > _INSIDE * near.space.nearest).any(-1)
    flat = Outcome(
        directions,
        covariance,
        rival.power,
        rival.noise,
        rival.fits,
        best.levelled[rows],
        inverse_range,
        cost,
        rival.ideal,
        rival.adequate,
    )
    return best.with_rows(rows, flat, shown.any(-1) & ~inside & (cost < best.cost[rows]))


def _cost_of_zero(fit: Outcome) -> Batch:
    """[B, K], of fixing a curvature at zero: its likelihood falls, but so does its Occam factor."""
    variance = fit.covariance[..., -1, -1]
    return (fit.directions[..., -1] ** 2 / variance + np.log(np.minimum(variance, 1))) / 2
