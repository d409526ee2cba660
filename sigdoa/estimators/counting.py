"""Counting sources from eigenvalues alone."""

import math

import numpy as np

from sigdoa.support.batches import Batch

_TRACY_WIDOM_MARGIN = 1.5  # exceeded by white noise about once in 10,000


def _informative(values: Batch, snapshots: int) -> tuple[Batch, int]:
    """Ascending eigenvalues that are not zero for want of snapshots, and the larger dimension.

    With fewer snapshots than sensors the two swap roles: X^H X has the same eigenvalues.
    """
    return values[:, -snapshots:], max(snapshots, values.shape[-1])


def information_criterion(values: Batch, snapshots: int, rule: str) -> Batch:
    """The count K that minimises `mdl` or `aic` (Wax and Kailath, 1985): [B, M] -> [B].

    Both are N (M - K) log(arithmetic / geometric mean of the M - K least eigenvalues), plus
    K (2 M - K) times log(N) / 2 or 1.
    """
    values, samples = _informative(values, snapshots)
    size = values.shape[-1]
    noise_size = np.arange(1, size + 1)
    flatness = noise_size * np.log(values.cumsum(-1) / noise_size) - np.log(values).cumsum(-1)
    penalty = math.log(samples) / 2 if rule == "mdl" else 1.0
    return size - 1 - (samples * flatness + penalty * (size**2 - noise_size**2)).argmin(-1)


def evident_rank(values: Batch, snapshots: int) -> Batch:
    """How many eigenvalues exceed the (√M + √N)² that white noise reaches (Johnstone, 2001)."""
    values, samples = _informative(values, snapshots)
    size = values.shape[-1]
    remaining = np.arange(1, size + 1)
    freedom = remaining + float(samples - size)
    edge = np.sqrt(remaining) + np.sqrt(freedom)
    limit = edge * (edge + _TRACY_WIDOM_MARGIN * (remaining**-0.5 + freedom**-0.5) ** (1 / 3))
    evident = values * remaining * freedom > limit * values.cumsum(-1)
    return (evident * (size + 1 - remaining)).max(-1)


def dominant_rank(values: Batch, snapshots: int, contrast: float) -> Batch:
    """How many eigenvalues are `contrast` times their median."""
    values, _ = _informative(values, snapshots)
    return (values > contrast * values[:, [values.shape[-1] // 2]]).sum(-1)


def step_rank(values: Batch, snapshots: int, step: float) -> Batch:
    """How many eigenvalues, fewer than half of them, stand `step` times above the next."""
    values, _ = _informative(values, snapshots)
    upper = values[:, ::-1][:, : (values.shape[-1] + 1) // 2]
    high = upper[:, :-1] > step * upper[:, 1:]
    return (high * np.arange(1, upper.shape[-1])).max(-1, initial=0)
