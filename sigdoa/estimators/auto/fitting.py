"""The posterior mode of one model, from several starts."""

import numpy as np

from sigdoa.batches import Batch, chunks
from sigdoa.estimators.auto.evidence import evidence_cost
from sigdoa.estimators.auto.prior import Prior
from sigdoa.estimators.auto.starts import first_parameters
from sigdoa.estimators.descent import Proposal, cheapest, descend, distinct_starts, propose
from sigdoa.estimators.problem import Problem
from sigdoa.model.likelihood import Linearisation, Model
from sigdoa.model.linalg import diagonal, squared
from sigdoa.model.misfit import Misfit, misfit_of

_TOLERANCE = 0.02  # nats
_CHUNK_ENTRIES = 2**20


def row_chunks(model: Model, rows: int) -> list[slice]:
    """The largest arrays are the derivatives, and the noise field's shapes in each row's metric."""
    sensors, fields = model.geometry.sensors, model.field.stop - model.noise.start
    return chunks(rows, sensors * (model.size * model.rank + sensors * fields), _CHUNK_ENTRIES)


def expansion(
    problem: Problem, model: Model, equal_power: bool, parameters: Batch
) -> tuple[Linearisation, Misfit, Prior]:
    """The likelihood and the prior around these parameters."""
    fit = Linearisation.at(model, parameters)
    misfit = misfit_of(fit, problem.covariance, np.log(problem.values).sum(-1), problem.snapshots)
    return fit, misfit, Prior(model, parameters, equal_power, problem.snapshots)


def posterior_mode(problem: Problem, model: Model, equal_power: bool, starts: list[Batch]) -> Batch:
    """The parameters that the best of the starting directions [B, K, C] lead to."""
    directions, owners = distinct_starts(problem.geometry, starts)
    found = [
        _descend(problem.select(owners[part]), model, equal_power, directions[part])
        for part in row_chunks(model, len(owners))
    ]
    parameters, cost = map(np.concatenate, zip(*found, strict=True))
    if len(owners) == len(problem):
        return parameters[owners.argsort()]
    if model.imperfect:  # a noise field can stand in for a source, which only its evidence shows
        for part in row_chunks(model, len(owners)):
            cost[part] = evidence_cost(
                *expansion(problem.select(owners[part]), model, equal_power, parameters[part])
            )[0]
    else:
        cost += Prior(model, parameters, equal_power, problem.snapshots).lone_source_cost()
    return parameters[cheapest(cost, owners)]


def _descend(
    problem: Problem, model: Model, equal_power: bool, directions: Batch
) -> tuple[Batch, Batch]:
    def evaluate(parameters: Batch, rows: Batch) -> Proposal:
        fit, misfit, prior = expansion(problem.select(rows), model, equal_power, parameters)
        cost, gradient, hessian = prior.of_pairs()
        values, snapshots = parameters[:, : model.size], misfit.effective_snapshots[:, np.newaxis]
        cost += misfit.cost + values**2 @ prior.precisions / 2
        score = snapshots * fit.score(misfit.residual) - gradient - prior.precisions * values
        # The prior's breadth damps the steps of whatever the data leaves open.
        hessian += snapshots[..., np.newaxis] * fit.information(misfit.weights) + prior.breadth
        diagonal(hessian)[...] += prior.precisions
        cost, step, gain = propose(cost, score, hessian, problem.geometry, model.sources)
        # A model that is far from the data needs no fine polish.
        excess = snapshots[:, 0] * squared(misfit.residual).mean((1, 2))
        return Proposal(
            np.where(np.isnan(cost), np.inf, cost), step, gain / np.maximum(excess, 1) ** 2
        )

    def move(parameters: Batch, step: Batch) -> Batch:
        """R is linear in each power, so a step in its logarithm is exact as a relative change."""
        step = step.copy()
        for part in (model.powers, model.noise, model.levels):
            step[:, part] = np.log1p(np.maximum(step[:, part], -0.97))
        return model.moved(parameters, step)

    return descend(evaluate, move, first_parameters(problem, model, directions), _TOLERANCE)[:2]
