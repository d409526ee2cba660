"""`auto` as a whole."""

from dataclasses import replace

import torch
from torch import Tensor

from sigdoa.estimators.assessment import assess
from sigdoa.estimators.auto.locating import Locator, rows_where
from sigdoa.estimators.auto.selection import MAX_COUNT, count_and_locate
from sigdoa.estimators.counting import evident_rank
from sigdoa.estimators.problem import Problem, Quality, merged
from sigdoa.estimators.subspace import root_music
from sigdoa.model.band import Band

# Beyond errors of this rms (43 degrees, or 6.5 dB), a wavefront is no longer a plane wave.
_MAX_ERROR_SIZE = 0.75
_EDGE_SIGMAS = 3


def auto(problem: Problem, sources: int | None, equal_power: bool) -> tuple[Tensor, Quality | None]:
    """Omega [B, K] and its quality. Without `sources`, K is the largest count in the batch.

    More sources than the likelihood fit can afford are left to root-MUSIC.
    """
    if sources is not None and sources > MAX_COUNT:
        return root_music(problem, sources), None
    if sources is not None or problem.sensors <= MAX_COUNT + 1:
        return _fitted(problem, sources, equal_power)
    answers, rest = [], torch.ones_like(problem.values[:, 0], dtype=torch.bool)
    rank = evident_rank(problem.values, problem.snapshots)
    for count in rank[(rank > MAX_COUNT) & (2 * rank <= problem.sensors)].unique().tolist():
        rows = rows_where(rank == count)
        crowded = replace(problem.select(rows), band=problem.band.widened())
        omega = root_music(crowded, count)
        quality = assess(crowded, omega)
        rest[rows] = ~quality.fits
        answers.append((rows, *_in_view(problem.band, omega, quality)))
    if rest.all():
        return _fitted(problem, None, equal_power)
    if rest.any():
        answers.append((rows_where(rest), *_fitted(problem.select(rest), None, equal_power)))
    return merged(problem, answers)


def _fitted(problem: Problem, sources: int | None, equal_power: bool) -> tuple[Tensor, Quality]:
    if sources is None:
        # A source outside the view must be modelled too, or its sidelobes would be counted.
        best = count_and_locate(replace(problem, band=problem.band.widened()), equal_power)
    else:
        locator = Locator(problem, sources, equal_power)
        best = locator.enrich(locator.plain())
    fits = ~best.unexplained & (best.error_size < _MAX_ERROR_SIZE)
    if sources is not None:
        return best.omega, Quality(best.deviation, best.power, best.noise, fits)
    fits &= best.found < problem.sensors - 1  # so many can imitate any larger number
    return _in_view(problem.band, best.omega, Quality(best.deviation, best.power, best.noise, fits))


def _in_view(band: Band, omega: Tensor, quality: Quality) -> tuple[Tensor, Quality]:
    omega = omega.masked_fill(band.excess(omega) > _EDGE_SIGMAS * quality.deviation, torch.nan)
    absent = omega.isnan()
    kept = absent.byte().argsort(stable=True)[:, : int((~absent).sum(-1).max())]
    return omega.gather(-1, kept), quality.reordered(kept)
