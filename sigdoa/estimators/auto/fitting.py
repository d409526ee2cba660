"""The posterior mode of one model, from one start."""

import torch
from torch import Tensor

from sigdoa.estimators.auto.prior import Prior
from sigdoa.estimators.descent import Proposal, descend, propose
from sigdoa.estimators.problem import Problem
from sigdoa.model.bounds import variances
from sigdoa.model.goodness import misfit
from sigdoa.model.likelihood import Expansion, Layout

_TOLERANCE = 0.05  # nats
_ITERATIONS = 30
_FIRST_ERROR_SCALE = 0.15
_ERROR_SCALE_RANGE = (1e-5, 1.5)
_ERROR_ROUNDS = 2


def damping(layout: Layout, like: Tensor) -> Tensor:
    """[P, P]. It bounds the steps of parameters that the data does not fix, such as the angle
    of a source with no power, and does not move the mode."""
    precisions = like.new_full((layout.size,), 0.03)
    precisions[: layout.sources] = (layout.sensors / 6) ** 2
    return precisions.diag()


def posterior_mode(problem: Problem, prior: Prior, start: Tensor, precisions: Tensor) -> Tensor:
    layout, snapshots, sources = prior.layout, problem.snapshots, prior.layout.sources
    brake = damping(layout, start)
    # R is linear in the powers, so a step in a log power is exact when taken as a relative one.
    is_power = torch.ones(layout.size, dtype=torch.bool, device=start.device)
    is_power[:sources] = False
    is_power[layout.mixing.start : layout.errors.start + 2 * layout.imperfect * layout.sensors] = 0

    def evaluate(theta: Tensor, covariance: Tensor, precisions: Tensor) -> Proposal:
        model = Expansion.at(layout, theta)
        cost, residual = model.compare(covariance)
        prior_cost, gradient, hessian = prior.at(theta, precisions)
        proposal = propose(
            prior_cost.add_(cost, alpha=snapshots),
            snapshots * model.project(residual) - gradient,
            hessian.add_(model.information(), alpha=snapshots).add_(brake),
            sources,
            layout.sensors,
        )
        if layout.correlated or layout.imperfect:  # a model that misfits needs no fine polish
            proposal = proposal._replace(
                gain=proposal.gain / misfit(residual, snapshots)[0].clamp(1, 100)
            )
        return proposal

    def move(theta: Tensor, step: Tensor) -> Tensor:
        moved = theta + torch.where(is_power, step.clamp(min=-0.97).log1p(), step)
        if not problem.band.whole:
            moved[:, :sources] = problem.band.fold(moved[:, :sources])
        return moved

    start = move(start, torch.zeros_like(start))
    return descend(evaluate, move, start, (problem.covariance, precisions), _TOLERANCE, _ITERATIONS)


def fit(problem: Problem, prior: Prior, start: Tensor) -> tuple[Tensor, Tensor]:
    """The parameters, and the prior precisions that go with them.

    The size of the sensors' errors is learned from the data, by MacKay's evidence updates (1992).
    """
    layout = prior.layout
    precisions = prior.precisions(start.new_full((len(start), 3), _FIRST_ERROR_SCALE))
    theta = posterior_mode(problem, prior, start, precisions)
    for _ in range(_ERROR_ROUNDS * layout.imperfect):
        information = problem.snapshots * Expansion.at(layout, theta).information()
        curvature = information + prior.at(theta, precisions)[2] + damping(layout, theta)
        determined = (1 - variances(curvature) * precisions).clamp(min=1e-6)
        squares, freedom = (
            values[:, layout.errors].unflatten(-1, (3, -1)).sum(-1)
            for values in (theta * theta, determined)
        )
        precisions = prior.precisions((squares / freedom).sqrt().clamp(*_ERROR_SCALE_RANGE))
        theta = posterior_mode(problem, prior, theta, precisions)
    return theta, precisions
