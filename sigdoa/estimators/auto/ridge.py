"""The posterior of a close pair along its ridge of power ratios.

The data can hardly tell a narrow pair of equal powers from a wider, unequal one. But the covariance
is nearly linear in the pair's moments along its axis, so the likelihood is Gaussian in those:

    centre c,   variance v²,   third moment 2 v³ sinh(ρ / 2),   where ρ = log(p₁ / p₂).

The sources lie at c - v exp(-ρ / 2) and c + v exp(ρ / 2). Summing over a grid of v² and ρ needs no
further look at the data, and gives medians in place of the mode, which sits at the ridge's end.
"""

from typing import NamedTuple

import numpy as np

from sigdoa.estimators.auto.prior import power_ratio_cost
from sigdoa.support.batches import Batch, pick
from sigdoa.support.linalg import finite
from sigdoa.support.peaks import level_crossings

_RATIOS = np.linspace(-10.5, 10.5, 85)  # ρ, to 45 dB
_SINH, _COSH = np.sinh(_RATIOS / 2), np.cosh(_RATIOS / 2)
_NODES = (np.arange(8) + 0.5) / 8  # across the plausible v²
_QUANTILES = np.array([0.01, 0.5, 0.99])
_SIGMAS = 2.33  # of a Gaussian's 99 % point


class Pair(NamedTuple):
    """Of the first source."""

    shift: Batch  # along the axis toward the second
    variance: Batch
    share: Batch  # of the pair's power


def pair_posterior(
    beamwidth: float, separation: Batch, ratio: Batch, step: Batch, covariance: Batch
) -> Pair:
    """From the likelihood alone of (x₁, x₂, ρ): the step [n, 3] to its peak, and its covariance.

    x is each source's place along the axis. `separation` [n] and `ratio` [n] are the mode's.
    """
    cosh, tanh = np.cosh(ratio / 2), np.tanh(ratio / 2)
    v, first = separation / (2 * cosh), (1 + tanh) / 2
    # The moments in units of v, and their slopes.
    moments = np.array([0 * v, 1 + 0 * v, 2 * tanh * cosh])
    growth = np.array([-1 / separation, 1 / separation, -tanh / 2])  # of log v
    centre = np.array([first / v, (1 - first) / v, -2 * cosh * first * (1 - first)])
    skew = 3 * moments[2] * growth
    skew[2] += cosh
    slopes = np.array([centre, 2 * growth, skew]).transpose(2, 0, 1)
    mean = moments.T + np.matvec(slopes, step)
    spread = slopes @ covariance @ slopes.swapaxes(1, 2)
    (m_c, m_2, m_3), ((c_c, c_2, c_3), (_, s_2, s_23), (_, _, s_3)) = (
        mean.T[..., None, None],
        spread.transpose(1, 2, 0)[..., None, None],
    )

    # The grid is [n, nodes, ratios]. Its nodes are even in v, in which the prior is uniform.
    reach = 3.5 * np.sqrt(s_2)
    low, high = np.sqrt(np.maximum(m_2 - reach, 0)), np.sqrt(np.maximum(m_2, 0) + reach)
    width = low + (high - low) * _NODES[:, np.newaxis]
    off_2 = width**2 - m_2
    rest_3 = np.maximum(s_3 - s_23**2 / s_2, 1e-12 * s_3)
    off_3 = 2 * width**3 * _SINH - (m_3 + off_2 * s_23 / s_2)
    gap = 2 * width * _COSH * (v / beamwidth)[:, None, None]
    cost = off_3**2 / (2 * rest_3) + off_2**2 / (2 * s_2) + gap**2 + _RATIO_COST
    weight = np.exp(cost.min((1, 2), keepdims=True) - cost)

    # The first source's place, given each ratio.
    pull_3 = (c_3 - c_2 * s_23 / s_2) / rest_3
    place = m_c + off_2 * c_2 / s_2 + off_3 * pull_3 - width * (_COSH - _SINH)
    mass = weight.sum(1) + 1e-300
    means = (weight * place).sum(1) / mass
    scatter = np.maximum((weight * place**2).sum(1) / mass - means**2, 0)
    scatter += np.maximum(c_c - c_2**2 / s_2 - pull_3**2 * rest_3, 0)[:, 0]

    total = mass.cumsum(-1)
    at = np.minimum(level_crossings(total / total[:, -1:], _QUANTILES) + 0.5, len(_RATIOS) - 1.001)
    ends, blur = _at(means, at), _at(scatter, at)
    outer = np.abs(ends[:, ::2] - ends[:, 1:2]) / _SIGMAS
    variance = (outer**2 + (blur[:, ::2] + blur[:, 1:2]) / 2).max(-1)
    median = _RATIOS[0] + at[:, 1] * (_RATIOS[1] - _RATIOS[0])
    return Pair(v * (ends[:, 1] + np.exp(-ratio / 2)), v**2 * variance, 1 / (1 + np.exp(-median)))


# The separation's slope by v is 2 cosh(ρ / 2). Its prior reaches about a beam, and leans a quarter
# of the way from uniform toward uniform in the logarithm.
_RATIO_COST = power_ratio_cost(_RATIOS) - 0.75 * np.log(_COSH)


def _at(values: Batch, nodes: Batch) -> Batch:
    whole = finite(nodes).astype(int)
    low, high = pick(values, whole), pick(values, whole + 1)
    return low + (nodes - whole) * (high - low)
