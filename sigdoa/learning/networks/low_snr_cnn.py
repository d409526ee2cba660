"""The CNN of Papageorgiou, Sellathurai and Eldar (IEEE Trans. Signal Processing, 2021).

Four convolutions of 256 filters, each with batch normalisation and a ReLU: the first is 3 x 3 with
a stride of 2, and the others 2 x 2. Then dense layers of 4096, 2048 and 1024 units with dropout.
"""

import itertools

import torch
from pydantic import validate_call
from torch import Tensor, nn

from sigdoa.learning.networks.network import Network, Scaling, Share, three_channels

FILTERS = 256
DENSE = (4096, 2048, 1024)
_SMALLEST_IMAGE = 9  # which the convolutions reduce to one pixel


class LowSnrCnn(Network):
    learning_rate = 1e-3
    allows_bfloat16 = True

    @validate_call
    def __init__(
        self, sensors: int, outputs: int, scaling: Scaling = "raw", dropout: Share = 0.2
    ) -> None:
        super().__init__()
        self.scaling: Scaling = scaling
        padding = max(0, _SMALLEST_IMAGE - sensors)
        self.convolutions = nn.Sequential(nn.ZeroPad2d((0, padding, 0, padding)))
        for channels, kernel, stride in [(3, 3, 2), *[(FILTERS, 2, 1)] * 3]:
            convolution = nn.Conv2d(channels, FILTERS, kernel, stride)
            self.convolutions.extend([convolution, nn.BatchNorm2d(FILTERS), nn.ReLU()])
        side = (sensors + padding - 1) // 2 - 3
        self.dense = nn.Sequential(nn.Flatten())
        for inputs, width in itertools.pairwise([FILTERS * side**2, *DENSE]):
            self.dense.extend([nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout)])
        self.dense.append(nn.Linear(DENSE[-1], outputs))

    def features(self, covariance: Tensor) -> Tensor:
        """The whole matrix, as an image [B, 3, M, M]."""
        image = covariance.clone()
        if self.scaling == "unit":  # the noise on the diagonal would set the scale
            diagonal = image.diagonal(0, 1, 2)
            diagonal -= diagonal.mean(-1, keepdim=True)
        channels = three_channels(image.flatten(1), covariance, self.scaling)
        return channels.unflatten(-1, image.shape[1:]).contiguous(memory_format=torch.channels_last)

    def forward(self, features: Tensor) -> Tensor:
        return self.dense(self.convolutions(features))

    def hidden_weights(self) -> list[Tensor]:
        """Muon on the dense layers would take many times as long as the rest of a step."""
        return [
            weight
            for weight in self.convolutions.parameters()
            if weight.shape[1:] == (FILTERS, 2, 2)
        ]
