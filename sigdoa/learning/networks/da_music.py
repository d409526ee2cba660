"""DA-MUSIC (Merkofer, Revach, Shlezinger, Routtenberg and van Sloun, 2023).

MUSIC with three parts learnt: a GRU turns the snapshots into a pseudo-covariance, a perceptron
weights each of its eigenvectors as noise, and another reads the spectrum in place of a peak search.
"""

import itertools
import math

import numpy as np
import torch
from pydantic import PositiveInt, validate_call
from torch import Tensor, nn
from torch.nn import functional

from sigdoa.learning.networks.network import Network, at_unit_power
from sigdoa.model.conditions import array_manifold
from sigdoa.support.settings import Array

_POINTS = 361  # of the spectrum
_FLOOR = 1e-6  # under its nulls


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """With three hidden layers."""
    layers = nn.Sequential()
    for sizes in itertools.pairwise([inputs, width, width, width]):
        layers.extend([nn.Linear(*sizes), nn.ReLU()])
    return layers.append(nn.Linear(width, outputs))


class DaMusic(Network):
    """As published, `state` and `width` are 2M, and the GRU reads one snapshot in a step."""

    input = "snapshots"
    learning_rate = 1.2e-2

    @validate_call
    def __init__(
        self,
        sensors: int,
        outputs: int,
        state: PositiveInt | None = None,
        width: PositiveInt | None = None,
        stride: PositiveInt = 1,
        *,
        array: Array,
    ) -> None:
        super().__init__()
        state, width, self.stride = state or 2 * sensors, width or 2 * sensors, stride
        self.recurrent = nn.GRU(2 * sensors * stride, state, batch_first=True)
        self.matrix = nn.Linear(state, 2 * sensors**2)
        self.selector = perceptron(sensors, 2 * sensors, sensors)
        self.finder = perceptron(_POINTS, width, outputs)
        self.steering: Tensor  # [M, points]
        self.register_buffer("steering", _steering(array), persistent=False)
        self._remember(math.ceil(array.snapshots / stride))

    @torch.no_grad()
    def _remember(self, steps: int) -> None:
        """Start with memories of up to the whole observation (Tallec and Ollivier, 2018)."""
        update_gate = self.get_parameter("recurrent.bias_hh_l0").chunk(3)[1]
        update_gate.uniform_(1, max(2, steps)).log_()

    def features(self, data: Tensor) -> Tensor:
        """[B, steps, 2M stride]. Zeros come first, if the stride leaves a step short."""
        padded = functional.pad(at_unit_power(data), (-data.shape[-1] % self.stride, 0))
        return torch.view_as_real(padded.mT).reshape(len(data), -1, self.recurrent.input_size)

    def forward(self, features: Tensor) -> Tensor:
        sensors, entries = len(self.steering), self.matrix(self.recurrent(features)[1][0])
        matrix = torch.view_as_complex(entries.float().view(-1, sensors, sensors, 2))
        values, vectors = torch.linalg.eigh(matrix + matrix.mH)
        noise = self.selector(values).sigmoid().unsqueeze(-1)  # [B, M, 1]
        projections = vectors.mH @ self.steering
        null = (noise * (projections.real.square() + projections.imag.square())).mean(1)
        return self.finder(-(null + _FLOOR).log())

    def hidden_weights(self) -> list[Tensor]:
        layers = [self.recurrent, self.matrix, self.finder[:-1]]
        return [weight for layer in layers for weight in layer.parameters() if weight.ndim == 2]


def _steering(array: Array) -> Tensor:
    manifold = array_manifold(array)
    steering = manifold.response(manifold.space.from_degrees(np.linspace(*array.fov, _POINTS)))
    return torch.from_numpy(steering.astype(np.complex64))
