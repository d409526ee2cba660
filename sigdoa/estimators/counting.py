"""Counting sources from eigenvalues alone."""

import math

import torch
from torch import Tensor

_TRACY_WIDOM_MARGIN = 1.5  # exceeded by white noise about once in 10,000


def _informative(values: Tensor, snapshots: int) -> tuple[Tensor, int]:
    """Ascending eigenvalues that are not zero for want of snapshots, and the larger dimension.

    With fewer snapshots than sensors the two swap roles: X^H X has the same eigenvalues.
    """
    return values[:, -snapshots:], max(snapshots, values.shape[-1])


def information_criterion(values: Tensor, snapshots: int, rule: str) -> Tensor:
    """The count that minimises `mdl` or `aic` (Wax and Kailath, 1985): [B, M] -> [B]."""
    values, samples = _informative(values, snapshots)
    size = values.shape[-1]
    noise_size = torch.arange(1, size + 1, dtype=values.dtype, device=values.device)
    flatness = noise_size * (values.cumsum(-1) / noise_size).log() - values.log().cumsum(-1)
    parameters = size**2 - noise_size**2
    penalty = math.log(samples) / 2 if rule == "mdl" else 1.0
    return size - 1 - (samples * flatness + penalty * parameters).argmin(-1)


def evident_rank(values: Tensor, snapshots: int) -> Tensor:
    """How many eigenvalues stand above what white noise can reach (Johnstone, 2001)."""
    values, samples = _informative(values, snapshots)
    size = values.shape[-1]
    remaining = torch.arange(1, size + 1, dtype=values.dtype, device=values.device)
    freedom = remaining + (samples - size)
    edge = remaining.sqrt() + freedom.sqrt()
    limit = edge * (edge + _TRACY_WIDOM_MARGIN * (remaining.rsqrt() + freedom.rsqrt()) ** (1 / 3))
    evident = values * remaining * freedom > limit * values.cumsum(-1)
    return (evident * (size + 1 - remaining)).amax(-1).long()
