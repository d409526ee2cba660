"""What every network is, and the input that the built-in ones share."""

import math
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

Input = Literal["covariances", "snapshots"]
Scaling = Literal["raw", "normalised", "unit"]
Share = Annotated[float, Field(ge=0, lt=1)]


class Network(nn.Module):
    """A subclass is built as `Subclass(sensors, outputs, **options)`.

    If it has the parameters, it also gets the `array` and the `counts` of sources in training.

    Its `forward` takes its `features` to [B, outputs], before the head's activation.
    """

    input: ClassVar[Input] = "covariances"
    gives_angles: ClassVar[bool] = False  # and nothing else, so that no label suits it
    learning_rate: ClassVar[float] = 1e-3  # under the fast recipe
    allows_bfloat16: ClassVar[bool] = False  # whether the precision `auto` may choose it

    def features(self, data: Tensor) -> Tensor:
        """From complex covariances [B, M, M] or snapshots [B, M, N], at unit noise power."""
        raise NotImplementedError

    def hidden_weights(self) -> list[Tensor]:
        """Those that the fast recipe trains with Muon. Adam trains the rest."""
        return []

    def head_weights(self) -> list[Tensor]:
        """Those of `decode`, if `forward` is `decode(encode(features))` and `decode` is cheap.

        The fast recipe then ends by training these alone, on encodings that it keeps.
        """
        return []

    def encode(self, features: Tensor) -> Tensor:
        """-> [B, heads, ...], an encoding for each head."""
        raise NotImplementedError

    def decode(self, encoding: Tensor) -> Tensor:
        """-> [B, outputs]."""
        raise NotImplementedError

    def head_of_outputs(self) -> Tensor:
        """[outputs]: the number of the head that gives each, from its own encoding alone."""
        raise NotImplementedError

    def activation_bytes(self) -> float:
        """That training keeps for each sample, if they can be too many for a machine."""
        return 0


def as_real(weights: Tensor) -> Tensor:
    """A view in which each complex number is its two parts, along one more axis."""
    return torch.view_as_real(weights.resolve_conj()) if weights.is_complex() else weights


def at_unit_power(x: Tensor) -> Tensor:
    """Snapshots [B, M, N], each observation divided by its root mean square."""
    power = 2 * torch.view_as_real(x).square().mean((1, 2, 3))
    return x * power.rsqrt().view(-1, 1, 1)


def above_diagonal(covariance: Tensor) -> Tensor:
    """[B, M, M] -> [B, M (M - 1) / 2], row by row."""
    sensors = covariance.shape[-1]
    return covariance[:, *torch.triu_indices(sensors, sensors, 1, device=covariance.device)]


def three_channels(entries: Tensor, covariance: Tensor, scaling: Scaling) -> Tensor:
    """The real part, imaginary part and phase of some of a covariance: [B, L] -> [B, 3, L].

    `raw` keeps the scale. `normalised` divides by the mean diagonal, and `unit` by the entries'
    root mean square, which makes a faint scene as large as a strong one.
    """
    if scaling == "raw":
        return torch.stack([entries.real / 16, entries.imag / 16, entries.angle()], dim=1)
    if scaling == "unit":
        size = (entries.real.square() + entries.imag.square()).mean(-1).sqrt().clamp(min=1e-30)
    else:
        size = covariance.diagonal(0, 1, 2).real.mean(-1)
    entries = entries / size.unsqueeze(-1)
    return torch.stack([entries.real, entries.imag, entries.angle() * (0.1 / math.pi)], dim=1)
