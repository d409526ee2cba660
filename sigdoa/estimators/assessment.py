"""The quality of directions that came from a classical method or a trained HMC-ViT."""

import torch
from torch import Tensor

from sigdoa.estimators.problem import Problem, Quality
from sigdoa.model.bounds import variances
from sigdoa.model.concentrated import Concentrated
from sigdoa.model.covariance import diagonal
from sigdoa.model.goodness import misfit


def assess(problem: Problem, omega: Tensor) -> Quality:
    """Each deviation combines the bound with the distance to the likelihood's nearest peak.

    `omega` is [B, K], with NaN after the sources that were found.
    """
    deviation, power = torch.full_like(omega, torch.nan), torch.full_like(omega, torch.nan)
    noise = torch.empty_like(problem.values[:, 0])
    fits = torch.empty_like(noise, dtype=torch.bool)
    counts = (~omega.isnan()).sum(-1)
    for sources in counts.unique().tolist():
        rows = counts == sources
        fit = Concentrated.at(problem.covariance[rows], omega[rows, :sources])
        information = problem.snapshots * fit.information()
        distance = torch.linalg.solve_ex(information, problem.snapshots * fit.score())[0]
        deviation[rows, :sources] = (variances(information) + distance.nan_to_num() ** 2).sqrt()
        power[rows, :sources] = diagonal(fit.source_covariance())
        noise[rows] = fit.noise[:, 0]
        # Methods less efficient than maximum likelihood leave a residual even on a perfect array.
        stepped = omega[rows, :sources] + distance.nan_to_num(0, 0, 0).clamp(
            -0.1 / problem.sensors, 0.1 / problem.sensors
        )
        residual = Concentrated.at(fit.covariance, stepped).residual()
        fits[rows] = ~misfit(residual, problem.snapshots)[1]
    return Quality(deviation, power, noise, fits)
