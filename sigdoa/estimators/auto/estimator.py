"""`auto` as a whole."""

from dataclasses import replace

import torch
from torch import Tensor

from sigdoa.estimators.auto.locating import Locator
from sigdoa.estimators.auto.selection import count_and_locate, count_limit
from sigdoa.estimators.problem import Problem, Quality

# Beyond errors of this rms (43 degrees, or 6.5 dB), a wavefront is no longer a plane wave.
_MAX_ERROR_SIZE = 0.75
_EDGE_SIGMAS = 3


def auto(problem: Problem, sources: int | None, equal_power: bool) -> tuple[Tensor, Quality]:
    """Omega [B, K] and its quality. Without `sources`, K is the largest count in the batch."""
    band = problem.band
    if sources is None:
        # A source outside the view must be modelled too, or its sidelobes would be counted.
        best = count_and_locate(replace(problem, band=band.widened()), equal_power)
    else:
        locator = Locator(problem, sources, equal_power)
        best = locator.enrich(locator.plain())
    fits = ~best.unexplained & (best.error_size < _MAX_ERROR_SIZE)
    omega, deviation, power = best.omega, best.deviation, best.power
    if sources is None:
        # M - 1 sources can imitate any number of them, so such a count proves nothing.
        fits &= best.found < count_limit(problem.sensors)
        omega = omega.masked_fill(band.excess(omega) > _EDGE_SIGMAS * deviation, torch.nan)
        kept = omega.isnan().byte().argsort(stable=True)[:, : int((~omega.isnan()).sum(-1).max())]
        omega, deviation, power = (values.gather(-1, kept) for values in (omega, deviation, power))
    return omega, Quality(deviation, power, best.noise, fits)
