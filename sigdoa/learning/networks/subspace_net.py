"""SubspaceNet (Shmuel, Merkofer, Revach, van Sloun and Shlezinger, 2023), with ESPRIT.

A convolutional autoencoder turns the snapshots' autocorrelations into a surrogate covariance, whose
subspaces are right even where the sample covariance's are not. It is trained through the estimator.
"""

import itertools
import math
from typing import Annotated

import torch
from pydantic import Field, PositiveInt, validate_call
from torch import Tensor, nn

from sigdoa.learning.networks.network import Network, Share, at_unit_power
from sigdoa.support.errors import InputError
from sigdoa.support.settings import Array

_LOADING = 1.0  # ε in R = K Kᴴ + ε I
_SINE_LIMIT = 1 - 1e-6  # arcsin has an infinite slope at 1


class AntiRectifier(nn.Module):
    """A ReLU that loses nothing, since it keeps the negative part in channels of its own."""

    def forward(self, image: Tensor) -> Tensor:
        return torch.cat([image, -image], dim=1).relu()


def esprit(signal: Tensor, spacing: float) -> Tensor:
    """A uniform line's signal subspace [B, M, K] -> [B, K] radians (Roy and Kailath, 1989).

    The rotation Φ with U[:-1] Φ ≈ U[1:] has the eigenvalues exp(-j 2π d sin θ).
    """
    first, last = signal[:, :-1], signal[:, 1:]
    phases = torch.linalg.eigvals(torch.linalg.solve(first.mH @ first, first.mH @ last)).angle()
    return (-phases / (2 * math.pi * spacing)).clamp(-_SINE_LIMIT, _SINE_LIMIT).asin()


class SubspaceNet(Network):
    input = "snapshots"
    gives_angles = True
    learning_rate = 2e-2

    @validate_call
    def __init__(
        self,
        sensors: int,
        outputs: int,
        lags: Annotated[int, Field(ge=1, le=1024)] = 8,
        width: PositiveInt = 16,
        dropout: Share = 0.2,
        *,
        array: Array,
        counts: tuple[int, ...],
    ) -> None:
        super().__init__()
        if array.spacing is None or sensors <= max(3, counts[-1]):
            raise InputError("subspace_net needs a uniform line of 4 or more, and fewer sources")
        self.lags, self.spacing, self.counts = lags, array.spacing, counts
        self.layers = nn.Sequential(nn.Conv2d(lags, width, 2), AntiRectifier())
        for number, (a, b) in enumerate(itertools.pairwise([1, 2, 4, 2, 1])):
            layer = nn.Conv2d if number < 2 else nn.ConvTranspose2d
            self.layers.extend([layer(2 * a * width, b * width, 2), AntiRectifier()])
        self.layers.extend([nn.Dropout(dropout), nn.ConvTranspose2d(2 * width, 1, 2)])

    def features(self, data: Tensor) -> Tensor:
        """The mean of x(t) x(t + τ)ᴴ at each lag, real part above imaginary: [B, lags, 2M, M]."""
        x, length = at_unit_power(data), data.shape[-1]
        pairs = [(x[..., : max(0, length - lag)], x[..., lag:]) for lag in range(self.lags)]
        means = torch.stack([now @ later.mH / max(1, now.shape[-1]) for now, later in pairs], 1)
        return torch.cat([means.real, means.imag], 2).contiguous(memory_format=torch.channels_last)

    def forward(self, features: Tensor) -> Tensor:
        # The gradient divides by gaps between eigenvalues, which single precision rounds to zero.
        factor = torch.complex(*self.layers(features)[:, 0].double().chunk(2, dim=1))
        loading = _LOADING * torch.eye(factor.shape[-1], device=factor.device)
        vectors = torch.linalg.eigh(factor @ factor.mH + loading).eigenvectors
        return torch.cat([esprit(vectors[..., -k:], self.spacing) for k in self.counts], -1).float()

    def hidden_weights(self) -> list[Tensor]:
        return [weight for weight in self.layers[2:-1].parameters() if weight.ndim > 1]
