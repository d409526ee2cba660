"""The model that best fits each covariance with a given number of sources."""

from typing import NamedTuple

import numpy as np

from sigdoa.estimators.auto import checks
from sigdoa.estimators.auto.evidence import USUAL_ERROR, evidence_cost
from sigdoa.estimators.auto.fitting import Fitting, posterior_mode, row_chunks
from sigdoa.estimators.auto.posterior import posterior
from sigdoa.estimators.auto.starts import first_directions
from sigdoa.estimators.ml import maximum_likelihood
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.model.likelihood import Model
from sigdoa.model.misfit import ImperfectMisfit
from sigdoa.support.batches import Batch, merged
from sigdoa.support.linalg import diagonal

_MOST_CORRELATED = 8  # sources; their correlations grow as the square of their number


class Fit(NamedTuple):
    directions: Batch  # these five are as in `Sources`
    covariance: Batch
    power: Batch
    noise: Batch
    fits: Batch
    cost: Batch  # [B], the negative log evidence
    ideal: Batch  # [B], whether an ideal array explains the data
    line_of_sight: (
        Batch  # [B], whether a faulty one does adequately, with no sign of echo or correlation
    )
    errors: Batch  # [B], the wavefronts' rms error ε
    dispersed: Batch  # [B], whether much is left that nothing explains
    incomplete: Batch  # [B], whether one more source is worth a fit
    lacking: Batch  # [B], whether one more source is so evident that it needs no fit
    added: Batch  # [B, K + 1, C], starts for that fit
    parted: Batch

    @property
    def adequate(self) -> Batch:
        """[B], whether it is trusted, with usual errors and little left over."""
        return self.fits & ~self.dispersed & (self.errors < USUAL_ERROR)

    def select(self, rows: Batch) -> "Fit":
        return Fit(*(column[rows] for column in self))


def ideal_fit(problem: Problem, sources: int, equal_power: bool, starts: list[Batch]) -> Fit:
    """Uncorrelated sources in white noise, on an array without errors."""
    starts = [first_directions(problem, sources), *starts]
    return _fit(problem, Model(problem.manifold, sources), equal_power, starts)


def best_fit(
    problem: Problem, sources: int, equal_power: bool, starts: list[Batch], usual: Batch
) -> Fit:
    """Each richer model competes only where the best so far leaves it something to explain.

    `usual` [B] marks where the errors are known to be small.
    """
    manifold, starts = problem.manifold, [first_directions(problem, sources), *starts]
    best = _fit(problem, Model(manifold, sources), equal_power, starts)

    def challenge(rows: Batch, correlated: bool, guesses: list[Batch]) -> None:
        model, guesses = (
            Model(manifold, sources, correlated, True),
            [*guesses, best.directions[rows]],
        )
        rival = _fit(problem.select(rows), model, equal_power, guesses)
        wins = rival.cost < best.cost[rows]
        for mine, theirs in zip(best, rival, strict=True):
            mine[rows[wins]] = theirs[wins]

    if len(rows := np.flatnonzero(~best.ideal)):
        starts = [start[rows] for start in starts]
        if 0 < sources < problem.sensors:  # large errors mislead ESPRIT sooner than a spectrum
            peaks = SPECTRA["music"](problem.select(rows), sources)
            starts.append(np.where(usual[rows, np.newaxis, np.newaxis], np.nan, peaks))
        challenge(rows, False, starts)
    rows = rows[~best.line_of_sight[rows]]
    if len(rows) and 1 < sources < min(problem.sensors, _MOST_CORRELATED + 1):
        challenge(rows, True, [maximum_likelihood(problem.select(rows), sources)])
    return best


def _fit(problem: Problem, model: Model, equal_power: bool, starts: list[Batch]) -> Fit:
    fitting = Fitting(problem, model, equal_power)
    mode, parts = posterior_mode(fitting, starts), row_chunks(model, len(problem))
    found = [_examined(fitting, mode[part], np.arange(part.start, part.stop)) for part in parts]
    if len(parts) == 1:
        return found[0]
    return Fit(*merged(len(problem), zip(parts, found, strict=True)))


def _examined(fitting: Fitting, mode: Batch, rows: Batch) -> Fit:
    model, problem = fitting.model, fitting.problem
    fit, misfit, prior = fitting.expansion(mode, rows)
    cost, precisions = evidence_cost(fit, misfit, prior)
    added, worth_adding, lacking = checks.next_source(fit, misfit)
    parted, worth_parting = checks.split_source(fit, misfit)
    incomplete, noise = worth_adding | worth_parting, fit.noise[:, 0, 0].copy()
    if isinstance(misfit, ImperfectMisfit):
        assert fit.shape is not None
        ideal, errors = np.zeros(len(mode), bool), np.sqrt(misfit.variance[:, 0, 0])
        possible_echo, echo = checks.hides_echo(fit, misfit)
        incomplete |= possible_echo
        line_of_sight = ~possible_echo & checks.uncorrelated(fit, misfit) & (not model.correlated)
        noise *= diagonal(fit.shape.whole).mean(-1)
    else:
        ideal, errors = checks.explained(fit, misfit), np.zeros(len(mode))
        echo = line_of_sight = np.zeros_like(ideal)
    dispersed = problem.snapshots > checks.DISPERSED * misfit.effective_snapshots
    sources = (*posterior(fit, misfit, prior, precisions, echo), noise)
    fits = checks.trustworthy(fit, misfit, problem.covariance[rows])
    signs = (ideal, line_of_sight, errors, dispersed, incomplete, lacking, added, parted)
    found = Fit(*sources, fits, cost, *signs)
    return found._replace(line_of_sight=line_of_sight & found.adequate)
