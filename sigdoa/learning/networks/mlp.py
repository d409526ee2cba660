"""A plain multilayer perceptron, on the same input as the HMC-ViT."""

import math
from typing import Annotated

from pydantic import Field, PositiveInt, validate_call
from torch import Tensor, nn

from sigdoa.learning.networks.network import Network, Scaling, above_diagonal, three_channels


class Mlp(Network):
    learning_rate = 4e-3
    allows_bfloat16 = True

    @validate_call
    def __init__(
        self,
        sensors: int,
        outputs: int,
        scaling: Scaling = "raw",
        width: PositiveInt = 512,
        depth: Annotated[int, Field(ge=1, le=1000)] = 4,
    ) -> None:
        super().__init__()
        self.scaling: Scaling = scaling
        self.layers = nn.Sequential(nn.Flatten())
        for inputs in [3 * math.comb(sensors, 2), *[width] * (depth - 1)]:
            self.layers.extend([nn.Linear(inputs, width), nn.ReLU()])
        self.output = nn.Linear(width, outputs)

    def features(self, covariance: Tensor) -> Tensor:
        return three_channels(above_diagonal(covariance), covariance, self.scaling)

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.layers(features))

    def hidden_weights(self) -> list[Tensor]:
        return [weight for weight in self.layers.parameters() if weight.ndim == 2]
