"""The posterior mode of one model, from several starts."""

from dataclasses import dataclass

import numpy as np

from sigdoa.estimators.auto.evidence import evidence_cost
from sigdoa.estimators.auto.prior import Prior
from sigdoa.estimators.auto.starts import first_parameters
from sigdoa.estimators.descent import Proposal, cheapest, descend, distinct_starts, propose
from sigdoa.estimators.problem import Problem
from sigdoa.model.likelihood import Linearisation, Model
from sigdoa.model.misfit import Misfit, misfit_of
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.linalg import diagonal, squared

_TOLERANCE = 0.02  # nats
_CHUNK_ENTRIES = 2**20


def row_chunks(model: Model, rows: int) -> list[slice]:
    """The largest arrays are the derivatives, and the noise field's shapes in each row's metric."""
    sensors, fields = model.manifold.sensors, model.field.stop - model.noise.start
    return chunks(rows, sensors * (model.size * model.rank + sensors * fields), _CHUNK_ENTRIES)


Expansion = tuple[Linearisation, Misfit, Prior]


@dataclass
class Fitting:
    """One model, fitted to some rows of a problem."""

    problem: Problem
    model: Model
    equal_power: bool
    _latest: tuple[bytes, Expansion] | None = None  # a descent's last is often the mode's

    def expansion(self, parameters: Batch, rows: Batch) -> Expansion:
        """The likelihood and the prior around these parameters."""
        problem, key = self.problem, parameters.tobytes() + rows.tobytes()
        if self._latest is None or self._latest[0] != key:
            fit, own = (
                Linearisation.at(self.model, parameters),
                np.log(problem.values[rows]).sum(-1),
            )
            misfit = misfit_of(fit, problem.covariance[rows], own, problem.snapshots)
            prior = Prior(self.model, parameters, self.equal_power, problem.snapshots)
            self._latest = key, (fit, misfit, prior)
        return self._latest[1]


def posterior_mode(fitting: Fitting, starts: list[Batch]) -> Batch:
    """The parameters that the best of the starting directions [B, K, C] lead to."""
    problem, model = fitting.problem, fitting.model
    directions, owners = distinct_starts(problem.manifold, starts)
    parts = row_chunks(model, len(owners))
    found = [_descend(fitting, owners[part], directions[part]) for part in parts]
    parameters, cost = map(np.concatenate, zip(*found, strict=True))
    if len(owners) == len(problem):
        return parameters[owners.argsort()]
    if model.imperfect:  # a noise field can stand in for a source, which only its evidence shows
        for part in parts:
            cost[part] = evidence_cost(*fitting.expansion(parameters[part], owners[part]))[0]
    else:
        cost += Prior(model, parameters, fitting.equal_power, problem.snapshots).lone_source_cost()
    return parameters[cheapest(cost, owners)]


def _descend(fitting: Fitting, owners: Batch, directions: Batch) -> tuple[Batch, Batch]:
    problem, model = fitting.problem, fitting.model

    def evaluate(parameters: Batch, rows: Batch) -> Proposal:
        fit, misfit, prior = fitting.expansion(parameters.copy(), owners[rows])
        cost, gradient, hessian = prior.of_pairs
        values, snapshots = parameters[:, : model.size], misfit.effective_snapshots[:, np.newaxis]
        cost = cost + misfit.cost + values**2 @ prior.precisions / 2
        score = snapshots * fit.score(misfit.residual) - gradient - prior.precisions * values
        # The prior's breadth damps the steps of whatever the data leaves open.
        hessian = (
            hessian + snapshots[..., np.newaxis] * fit.information(misfit.weights) + prior.breadth
        )
        diagonal(hessian)[...] += prior.precisions
        cost, step, gain = propose(cost, score, hessian, problem.manifold, model.sources)
        # A model that is far from the data needs no fine polish.
        excess = snapshots[:, 0] * squared(misfit.residual).sum((1, 2)) / problem.sensors**2
        return Proposal(
            np.where(np.isnan(cost), np.inf, cost), step, gain / np.maximum(excess, 1) ** 2
        )

    def move(parameters: Batch, step: Batch) -> Batch:
        """R is linear in each power, so a step in its logarithm is exact as a relative change."""
        step = step.copy()
        for part in (model.powers, model.noise, model.levels):
            step[:, part] = np.log1p(np.maximum(step[:, part], -0.97))
        return model.moved(parameters, step)

    return descend(
        evaluate, move, first_parameters(problem.select(owners), model, directions), _TOLERANCE
    )[:2]
