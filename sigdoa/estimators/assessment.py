"""The quality of directions that came from a classical method or a trained HMC-ViT."""

import torch
from torch import Tensor

from sigdoa.estimators.problem import Problem, Quality, merged
from sigdoa.model.bounds import variances
from sigdoa.model.concentrated import Concentrated
from sigdoa.model.covariance import diagonal
from sigdoa.model.goodness import misfit


def assess(problem: Problem, omega: Tensor) -> Quality:
    """Each deviation combines the bound with the distance to the likelihood's nearest peak.

    `omega` is [B, K], with NaN after the sources that were found.
    """
    counts, answers = (~omega.isnan()).sum(-1), []
    for sources in counts.unique().tolist():
        rows = counts == sources
        quality = _quality(problem.covariance[rows], omega[rows, :sources], problem.snapshots)
        answers.append((rows, omega[rows], quality))
    return merged(problem, answers)[1]


def _quality(covariance: Tensor, omega: Tensor, snapshots: int) -> Quality:
    fit = Concentrated.at(covariance, omega)
    information = snapshots * fit.information()
    distance = torch.linalg.solve_ex(information, snapshots * fit.score())[0]
    deviation = (variances(information) + distance.nan_to_num() ** 2).sqrt()
    # Methods less efficient than maximum likelihood leave a residual even on a perfect array.
    limit = 0.1 / covariance.shape[-1]
    stepped = omega + distance.nan_to_num(0, 0, 0).clamp(-limit, limit)
    _, unexplained = misfit(Concentrated.at(covariance, stepped).residual(), snapshots)
    return Quality(deviation, diagonal(fit.source_covariance()), fit.noise[:, 0], ~unexplained)
