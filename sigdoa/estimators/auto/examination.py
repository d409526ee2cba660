"""Judging a fitted model: its uncertainty, its evidence, and what it lacks."""

import math

import torch
from torch import Tensor

from sigdoa.estimators.auto import score_tests
from sigdoa.estimators.auto.fitting import damping
from sigdoa.estimators.auto.prior import Prior, imbalance
from sigdoa.estimators.auto.solution import Solution
from sigdoa.estimators.problem import Problem
from sigdoa.model.band import wrap
from sigdoa.model.bounds import variances
from sigdoa.model.goodness import misfit
from sigdoa.model.likelihood import Expansion, Layout


def examine(problem: Problem, prior: Prior, theta: Tensor, precisions: Tensor) -> Solution:
    layout, snapshots, sources = prior.layout, problem.snapshots, prior.layout.sources
    model = score_tests.with_rival_directions(Expansion.at(layout, theta), layout)
    cost, residual = model.compare(problem.covariance)
    score, information = snapshots * model.project(residual), snapshots * model.information()
    rivals = score.shape[-1] - layout.size

    prior_cost, gradient, hessian = prior.at(theta, precisions, doubtful=True)
    curvature = information[:, rivals:, rivals:] + hessian + damping(layout, theta)
    # A rival direction counts only for what the model's own parameters cannot imitate.
    cross = information[:, :rivals, rivals:]
    own_score = (score[:, rivals:] - gradient).unsqueeze(1)
    solved = torch.linalg.solve_ex(curvature, torch.cat([own_score, cross], dim=1).mT)[0]
    imitated, shift = cross @ solved, solved[:, :sources, 0]
    rival_score = score[:, :rivals] - imitated[..., 0]
    rival_information = information[:, :rivals, :rivals] * (1 + 1e-9) - imitated[..., 1:]

    evidence_cost = snapshots * cost
    if layout.correlated or layout.imperfect:
        nuisance_cost = torch.linalg.vecdot(precisions * theta, theta) / 2
        evidence_cost += nuisance_cost + _occam_cost(layout, curvature, precisions)
        prior_cost -= nuisance_cost

    ratio, unexplained = misfit(residual, snapshots)
    inverse = model.whitener.mH @ model.whitener
    excess = model.whitener.mH @ residual @ model.whitener
    # The power in these very snapshots, which with few of them is far from the prior's guess.
    factor = model.factor
    update = factor + factor @ (model.signal.mH @ excess @ model.signal)
    power = torch.linalg.vecdot(factor, update).real.clamp(min=1e-30)
    expected_power = torch.linalg.vecdot(factor, factor).real
    if sources > 1:
        prior_cost += _lone_source_cost(layout, theta[:, :sources], expected_power, prior_cost)
    if unexplained.any():  # the data is then worth only a share of its snapshots
        discount = torch.where(unexplained, 1 - 1 / ratio, 0).view(-1, 1, 1)
        curvature = curvature - discount * information[:, rivals:, rivals:]
    variance = variances(curvature)[:, :sources] * (expected_power / power).clamp(0.1, 100)
    # `shift` is how far the wider prior would move each source.
    deviation = (
        variance * _small_sample_factor(layout, snapshots) + shift.nan_to_num() ** 2
    ).sqrt()
    hints_errors = hints_reflection = never = torch.zeros_like(unexplained)
    if layout.imperfect:
        hints_reflection = score_tests.hints_reflection(layout, theta, precisions)
    else:
        hints_errors = score_tests.hints_errors(model.signal, inverse, excess, snapshots)
    return Solution(
        theta[:, :sources],
        deviation,
        power,
        score_tests.split_scores(rival_score, rival_information, sources),
        model.noise.mean((1, 2)),
        evidence_cost.nan_to_num(torch.inf, torch.inf),
        prior_cost,
        ratio,
        unexplained,
        score_tests.hints_correlation(rival_score, rival_information, sources),
        hints_errors,
        hints_reflection,
        ~never if layout.correlated else never,
        _error_size(layout, precisions),
        *score_tests.leftover(problem, inverse, excess, torch.where(unexplained, ratio - 1, 0)),
    )


def _small_sample_factor(layout: Layout, snapshots: int) -> float:
    """As in Student's t: the noise power and the errors' size are themselves only estimates."""
    noise_freedom = snapshots * (layout.sensors - layout.sources)
    errors = 3 / (layout.sensors - 2) if layout.imperfect else 0
    return 1 + (layout.sources + 1) / noise_freedom + errors


def _lone_source_cost(layout: Layout, omega: Tensor, power: Tensor, already: Tensor) -> Tensor:
    weakest, index = power.min(-1, keepdim=True)
    in_its_beam = wrap(omega - omega.gather(-1, index)).abs() < 2 * math.pi / layout.sensors
    return imbalance((power / weakest).amax(-1).log(), already) * (in_its_beam.sum(-1) == 1)


def _occam_cost(layout: Layout, curvature: Tensor, precisions: Tensor) -> Tensor:
    """Laplace's approximation to integrating the nuisance parameters out."""
    nuisance = slice(layout.mixing.start, layout.errors.stop)
    volume = torch.linalg.slogdet(curvature[:, nuisance, nuisance]).logabsdet
    return (volume - precisions[:, nuisance].log().sum(-1)) / 2


def _error_size(layout: Layout, precisions: Tensor) -> Tensor:
    if not layout.imperfect:
        return precisions[:, -1]  # zeros
    return precisions[:, layout.errors][:, : 2 * layout.sensors].amin(-1).rsqrt()
