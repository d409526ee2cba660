"""Channels whose gains differ so widely that they are better brought to one level."""

import numpy as np

from sigdoa.estimators.counting import information_criterion
from sigdoa.estimators.problem import Problem
from sigdoa.model.covariance import equalised
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import diagonal

_UNEVEN = 100  # ratio of powers, which is far beyond the gain errors that methods are compared on


def at_one_level(problem: Problem, least: Batch | float = _UNEVEN) -> tuple[Problem, Batch]:
    """With the rows [B] that changed, whose powers have at least the ratio `least`.

    Sources can make the channels as uneven, but only gains make the noise so, and then it is
    counted as further sources.
    """
    powers = diagonal(problem.covariance)
    uneven = powers.max(-1) > least * powers.min(-1)
    if not uneven.any() or problem.manifold.baselines is None:
        return problem, np.zeros_like(uneven)
    level = equalised(problem.covariance) / problem.sensors
    before, after = (
        information_criterion(values, problem.snapshots, "mdl")
        for values in (problem.values, np.linalg.eigvalsh(level))
    )
    uneven &= after < before
    covariance = np.where(uneven[:, np.newaxis, np.newaxis], level, problem.covariance)
    return Problem.of(problem.manifold, problem.snapshots, covariance), uneven
