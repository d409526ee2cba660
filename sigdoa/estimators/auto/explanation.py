"""The best explanation of each covariance by a given number of sources."""

from typing import NamedTuple

import numpy as np

from sigdoa.batches import Batch, merged
from sigdoa.estimators.auto import checks
from sigdoa.estimators.auto.evidence import evidence_cost
from sigdoa.estimators.auto.fitting import expansion, posterior_mode, row_chunks
from sigdoa.estimators.auto.posterior import posterior
from sigdoa.estimators.auto.starts import first_directions
from sigdoa.estimators.ml import maximum_likelihood
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.model.likelihood import Model
from sigdoa.model.linalg import diagonal
from sigdoa.model.misfit import ImperfectMisfit

_MOST_CORRELATED = 8  # sources; their correlations grow as the square of their number


class Explanation(NamedTuple):
    directions: Batch  # these five are the fields of `Sources`
    covariance: Batch
    power: Batch
    noise: Batch
    fits: Batch
    cost: Batch  # [B], the negative log evidence
    ideal: Batch  # [B], whether an ideal array explains the data
    errors: Batch  # [B], the wavefronts' rms error ε
    dispersed: Batch  # [B], whether much is left that nothing explains
    incomplete: Batch  # [B], whether one more source is worth a fit
    lacking: Batch  # [B], whether one more source is so plain that it needs no fit
    added: Batch  # [B, K + 1, C], starts for that fit
    parted: Batch

    def select(self, rows: Batch) -> "Explanation":
        return Explanation(*(column[rows] for column in self))


def ideal_explanation(
    problem: Problem, sources: int, equal_power: bool, starts: list[Batch]
) -> Explanation:
    """Uncorrelated sources in white noise, on an array without errors."""
    starts = [first_directions(problem, sources), *starts]
    return _explanation(problem, Model(problem.geometry, sources), equal_power, starts)


def best_explanation(
    problem: Problem, sources: int, equal_power: bool, starts: list[Batch]
) -> Explanation:
    """The richer models compete only where the ideal one leaves something to explain."""
    starts = [first_directions(problem, sources), *starts]
    best = _explanation(problem, Model(problem.geometry, sources), equal_power, starts)
    rows = np.flatnonzero(~best.ideal)
    if not len(rows):
        return best
    part, starts = problem.select(rows), [start[rows] for start in starts]
    if 0 < sources < problem.sensors:  # large errors mislead ESPRIT sooner than a spectrum
        starts.append(SPECTRA["music"](part, sources))
    for correlated in (False, True)[
        : 1 + (1 < sources < min(problem.sensors, _MOST_CORRELATED + 1))
    ]:
        if correlated:
            starts = [maximum_likelihood(part, sources)]
        model = Model(problem.geometry, sources, correlated, imperfect=True)
        rival = _explanation(part, model, equal_power, [*starts, best.directions[rows]])
        wins = rival.cost < best.cost[rows]
        for mine, theirs in zip(best, rival, strict=True):
            mine[rows[wins]] = theirs[wins]
    return best


def _explanation(
    problem: Problem, model: Model, equal_power: bool, starts: list[Batch]
) -> Explanation:
    mode = posterior_mode(problem, model, equal_power, starts)
    parts = row_chunks(model, len(problem))
    found = [_examined(problem.select(rows), model, equal_power, mode[rows]) for rows in parts]
    return (
        found[0]
        if len(parts) == 1
        else Explanation(*merged(len(problem), zip(parts, found, strict=True)))
    )


def _examined(problem: Problem, model: Model, equal_power: bool, mode: Batch) -> Explanation:
    fit, misfit, prior = expansion(problem, model, equal_power, mode)
    cost, precisions = evidence_cost(fit, misfit, prior)
    added, worth_adding, lacking = checks.next_source(fit, misfit)
    parted, worth_parting = checks.split_source(fit, misfit)
    incomplete, noise = worth_adding | worth_parting, fit.noise[:, 0, 0].copy()
    if isinstance(misfit, ImperfectMisfit):
        assert fit.shape is not None
        ideal, errors = np.zeros(len(mode), bool), np.sqrt(misfit.variance[:, 0, 0])
        possible_echo, echo = checks.hides_echo(fit, misfit)
        incomplete |= possible_echo
        noise *= diagonal(fit.shape.whole).mean(-1)
    else:
        ideal, errors = checks.explained(fit, misfit), np.zeros(len(mode))
        echo = np.zeros_like(ideal)
    dispersed = problem.snapshots > checks.DISPERSED * misfit.effective_snapshots
    sources = (*posterior(fit, misfit, prior, precisions, echo), noise)
    fits = checks.trustworthy(fit, misfit, problem.covariance)
    return Explanation(
        *sources, fits, cost, ideal, errors, dispersed, incomplete, lacking, added, parted
    )
