"""Whether a fitted model leaves more unexplained than sampling does."""

import torch
from torch import Tensor

_MISFIT_SIGMAS = 4.0


def chi_squared_limit(freedom: float, sigmas: float) -> float:
    """The quantile that is as rare as `sigmas` of a Gaussian (Wilson and Hilferty, 1931)."""
    variance = 2 / (9 * freedom)
    return freedom * (1 - variance + sigmas * variance**0.5) ** 3


def misfit(residual: Tensor, snapshots: int) -> tuple[Tensor, Tensor]:
    """The whitened residual's energy over what sampling gives, and whether that is too much.

    This is John's test of sphericity (1971), which also holds with few snapshots.
    """
    freedom = residual.shape[-1] ** 2 - 1
    ratio = torch.view_as_real(residual).square().sum((1, 2, 3)) * (snapshots / freedom)
    return ratio, ~(ratio < chi_squared_limit(freedom, _MISFIT_SIGMAS) / freedom)
