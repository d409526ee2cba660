"""Judging a fitted model: its uncertainty, its evidence, and score tests for what it lacks."""

import math

import torch
from torch import Tensor

from sigdoa.estimators.auto.fitting import damping
from sigdoa.estimators.auto.prior import Prior, imbalance
from sigdoa.estimators.auto.solution import Solution
from sigdoa.estimators.polynomials import coefficients, on_circle
from sigdoa.estimators.problem import Problem
from sigdoa.model.band import wrap
from sigdoa.model.bounds import variances
from sigdoa.model.covariance import diagonal
from sigdoa.model.goodness import chi_squared_limit, misfit
from sigdoa.model.likelihood import Expansion, Layout, source_pairs

_CORRELATION_SIGMAS = 2.5
_ERROR_SIGMAS = 2.7
_POINTS_PER_BEAM = 8
# Errors hint at a reflection if one plane wave would gain these nats from them beyond the log M
# of a random peak, or holds this share of their energy, as each of two reflections does.
_REFLECTION_GAIN, _REFLECTION_SHARE = 3.2, 0.4


def examine(problem: Problem, prior: Prior, theta: Tensor, precisions: Tensor) -> Solution:
    layout, snapshots, sources = prior.layout, problem.snapshots, prior.layout.sources
    model = _with_rival_directions(Expansion.at(layout, theta), layout)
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
    never = torch.zeros_like(unexplained)
    return Solution(
        theta[:, :sources],
        (variance * _small_sample_factor(layout, snapshots) + shift.nan_to_num() ** 2).sqrt(),
        power,
        _split_scores(rival_score, rival_information, sources),
        model.noise.mean((1, 2)),
        evidence_cost.nan_to_num(torch.inf, torch.inf),
        prior_cost,
        ratio,
        unexplained,
        _hints_correlation(rival_score, rival_information, sources),
        never if layout.imperfect else _hints_errors(model.signal, inverse, excess, snapshots),
        _hints_reflection(layout, theta, precisions) if layout.imperfect else never,
        ~never if layout.correlated else never,
        _error_size(layout, precisions),
        *_leftover(problem, inverse, excess, torch.where(unexplained, ratio - 1, 0)),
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


def _with_rival_directions(model: Expansion, layout: Layout) -> Expansion:
    """Add the two halves of each a a^H's second derivative, then correlations if it lacks them."""
    response = model.response
    derivative = model.slope * response
    x, y = [derivative, model.slope * derivative], [derivative, response]
    if not layout.correlated:
        later, earlier = response[..., source_pairs(layout.sources, response.device)].unbind(2)
        x, y = [*x, later, 1j * later], [*y, earlier, earlier]
    return model.extended(x, y)


def _split_scores(score: Tensor, information: Tensor, sources: int) -> Tensor:
    """Splitting a source adds the second derivative of its a a^H to the covariance."""
    halves = information[:, : 2 * sources, : 2 * sources].unflatten(1, (2, sources))
    variance = halves.unflatten(-1, (2, sources)).sum((1, 3)).diagonal(dim1=1, dim2=2)
    return (score[:, :sources] + score[:, sources : 2 * sources]) * variance.rsqrt()


def _hints_correlation(score: Tensor, information: Tensor, sources: int) -> Tensor:
    score, information = score[:, 2 * sources :], information[:, 2 * sources :, 2 * sources :]
    if not score.shape[-1]:
        return score.any(-1)
    statistic = torch.linalg.vecdot(torch.linalg.solve_ex(information, score)[0], score)
    return statistic > chi_squared_limit(score.shape[-1], _CORRELATION_SIGMAS)


def _hints_errors(signal: Tensor, inverse: Tensor, excess: Tensor, snapshots: int) -> Tensor:
    """The score test for sensor gains and phases, from the diagonal of their information."""
    sensors, sources = signal.shape[-2:]
    score = torch.linalg.vecdot(signal, excess @ signal)
    strength = torch.linalg.vecdot(signal, signal @ (signal.mH @ inverse @ signal)).real
    statistic = (score.abs().square() / (diagonal(inverse) * strength)).sum(-1)
    rank = sensors - sources
    return statistic > chi_squared_limit(2 * rank, _ERROR_SIGMAS) * sensors / (2 * snapshots * rank)


def _hints_reflection(layout: Layout, theta: Tensor, precisions: Tensor) -> Tensor:
    """Gains and phases can absorb a coherent source, which leaves a peak in their periodogram.

    They are also read at equal size, as the larger kind may hide a peak in the smaller.
    """
    sensors, readings = layout.sensors, torch.stack([theta, theta * precisions.sqrt()])
    log_gain, phase, _ = readings[..., layout.errors].chunk(3, dim=-1)
    power = torch.fft.fft(torch.complex(log_gain, phase), _POINTS_PER_BEAM * sensors).abs() ** 2
    gain = _REFLECTION_GAIN + math.log(sensors)
    share = min(_REFLECTION_SHARE, -math.expm1(-gain / sensors))
    return (power.amax(-1) > share * sensors * power.mean(-1)).any(0)


def _leftover(
    problem: Problem, inverse: Tensor, excess: Tensor, surplus_misfit: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The best source to add while all else is held: its gain, omega, power and misfit's share."""
    points = _POINTS_PER_BEAM * problem.sensors
    sensitivity, surplus = on_circle(coefficients(torch.cat([inverse, excess])), points).chunk(2)
    ratio, place = problem.band.mask(surplus / sensitivity, 0).clamp(min=0).max(-1, keepdim=True)
    gain = problem.snapshots * (ratio - ratio.log1p())
    power = ratio / sensitivity.gather(-1, place)
    share = ratio[:, 0] ** 2 * (problem.snapshots / problem.sensors**2) / surplus_misfit
    omega = place[:, 0].double() * (2 * math.pi / points)
    return gain[:, 0], omega, power[:, 0], share.clamp(max=1)


def _occam_cost(layout: Layout, curvature: Tensor, precisions: Tensor) -> Tensor:
    """Laplace's approximation to integrating the nuisance parameters out."""
    nuisance = slice(layout.mixing.start, layout.errors.stop)
    volume = torch.linalg.slogdet(curvature[:, nuisance, nuisance]).logabsdet
    return (volume - precisions[:, nuisance].log().sum(-1)) / 2


def _error_size(layout: Layout, precisions: Tensor) -> Tensor:
    if not layout.imperfect:
        return precisions[:, -1]  # zeros
    return precisions[:, layout.errors][:, : 2 * layout.sensors].amin(-1).rsqrt()
