"""Score tests for what a fitted model lacks: a source, correlation or sensor errors."""

import math

import torch
from torch import Tensor

from sigdoa.estimators.polynomials import coefficients, on_circle
from sigdoa.estimators.problem import Problem
from sigdoa.model.covariance import diagonal
from sigdoa.model.goodness import chi_squared_limit
from sigdoa.model.likelihood import Expansion, Layout, source_pairs

_CORRELATION_SIGMAS = 2.5
_ERROR_SIGMAS = 2.7
_POINTS_PER_BEAM = 8
# Errors hint at a reflection if one plane wave would gain these nats from them beyond the log M
# of a random peak, or holds this share of their energy, as each of two reflections does.
_REFLECTION_GAIN, _REFLECTION_SHARE = 3.2, 0.4


def with_rival_directions(model: Expansion, layout: Layout) -> Expansion:
    """Add the two halves of each a a^H's second derivative, then correlations if it lacks them."""
    response = model.response
    derivative = model.slope * response
    x, y = [derivative, model.slope * derivative], [derivative, response]
    if not layout.correlated:
        later, earlier = response[..., source_pairs(layout.sources, response.device)].unbind(2)
        x, y = [*x, later, 1j * later], [*y, earlier, earlier]
    return model.extended(x, y)


def split_scores(score: Tensor, information: Tensor, sources: int) -> Tensor:
    """Splitting a source adds the second derivative of its a a^H to the covariance."""
    halves = information[:, : 2 * sources, : 2 * sources].unflatten(1, (2, sources))
    variance = halves.unflatten(-1, (2, sources)).sum((1, 3)).diagonal(dim1=1, dim2=2)
    return (score[:, :sources] + score[:, sources : 2 * sources]) * variance.rsqrt()


def hints_correlation(score: Tensor, information: Tensor, sources: int) -> Tensor:
    score, information = score[:, 2 * sources :], information[:, 2 * sources :, 2 * sources :]
    if not score.shape[-1]:
        return score.any(-1)
    statistic = torch.linalg.vecdot(torch.linalg.solve_ex(information, score)[0], score)
    return statistic > chi_squared_limit(score.shape[-1], _CORRELATION_SIGMAS)


def hints_errors(signal: Tensor, inverse: Tensor, excess: Tensor, snapshots: int) -> Tensor:
    """The score test for sensor gains and phases, from the diagonal of their information."""
    sensors, sources = signal.shape[-2:]
    score = torch.linalg.vecdot(signal, excess @ signal)
    strength = torch.linalg.vecdot(signal, signal @ (signal.mH @ inverse @ signal)).real
    statistic = (score.abs().square() / (diagonal(inverse) * strength)).sum(-1)
    rank = sensors - sources
    return statistic > chi_squared_limit(2 * rank, _ERROR_SIGMAS) * sensors / (2 * snapshots * rank)


def hints_reflection(layout: Layout, theta: Tensor, precisions: Tensor) -> Tensor:
    """Gains and phases can absorb a coherent source, which leaves a peak in their periodogram.

    They are also read at equal size, as the larger kind may hide a peak in the smaller.
    """
    sensors, readings = layout.sensors, torch.stack([theta, theta * precisions.sqrt()])
    log_gain, phase, _ = readings[..., layout.errors].chunk(3, dim=-1)
    power = torch.fft.fft(torch.complex(log_gain, phase), _POINTS_PER_BEAM * sensors).abs() ** 2
    gain = _REFLECTION_GAIN + math.log(sensors)
    share = min(_REFLECTION_SHARE, -math.expm1(-gain / sensors))
    return (power.amax(-1) > share * sensors * power.mean(-1)).any(0)


def leftover(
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
