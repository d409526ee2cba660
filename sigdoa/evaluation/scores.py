"""Scoring estimated pairs against the truth, [trials, 2] each. A miss stays in the score."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Angles = NDArray[np.float64]

_Z95 = 1.959964
_RESAMPLES = 400


def completed(estimates: Angles, fallback: float) -> Angles:
    """Sort, and let a lone estimate stand for both sources, or `fallback` if there is none."""
    ordered = np.sort(estimates, axis=-1)  # NaN goes last
    first = np.nan_to_num(ordered[:, :1], nan=fallback)
    return np.where(np.isnan(ordered), first, ordered)


def rmse(estimates: Angles, truth: Angles) -> float:
    """Equation 8."""
    return float(np.sqrt(np.mean((estimates - truth) ** 2)))


def resolved(estimates: Angles, truth: Angles) -> NDArray[np.bool_]:
    """Section 5.4: on opposite sides of the midpoint, with errors summing to under the gap.

    Grid estimates often tie with the gap exactly, so rounding must not decide such a trial.
    """
    midpoint, gap = truth.mean(-1), truth[:, 1] - truth[:, 0]
    apart = (estimates[:, 0] < midpoint - 1e-9) & (estimates[:, 1] > midpoint + 1e-9)
    return apart & (np.abs(estimates - truth).sum(-1) < gap - 1e-9)


def wilson(name: str, successes: NDArray[np.bool_]) -> dict[str, float]:
    """A proportion with its 95 % interval (Wilson, 1927)."""
    share, weight = float(successes.mean()), _Z95**2 / len(successes)
    centre = (share + weight / 2) / (1 + weight)
    radius = (weight * (share * (1 - share) + weight / 4)) ** 0.5 / (1 + weight)
    low, high = max(0.0, round(centre - radius, 12)), min(1.0, round(centre + radius, 12))
    return {name: share, f"{name}_low": low, f"{name}_high": high}


@cache
def _resampling(trials: int) -> NDArray[np.float64]:
    chances = np.full(trials, 1 / trials)
    return np.random.default_rng(0).multinomial(trials, chances, _RESAMPLES) / trials


def _bootstrap(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The 95 % percentile interval of the mean."""
    return np.quantile(np.einsum("rt,t->r", _resampling(len(values)), values), [0.025, 0.975])


def score(estimates: Angles, truth: Angles, miss_deg: float, fallback: float) -> dict[str, float]:
    filled = completed(estimates, fallback)
    errors = filled - truth
    missed = np.isnan(estimates).any(-1) | (np.abs(errors) > miss_deg).any(-1)
    low, high = np.sqrt(_bootstrap((errors**2).mean(-1)))
    bias_low, bias_high = _bootstrap(errors.mean(-1))
    return {
        "rmse": rmse(filled, truth),
        "rmse_low": low,
        "rmse_high": high,
        **wilson("resolved", resolved(filled, truth)),
        "bias": float(errors.mean()),
        "bias_low": bias_low,
        "bias_high": bias_high,
        "miss_rate": float(missed.mean()),
    }
