"""A network that takes snapshots, and has complex weights."""

import torch
from torch import nn

from sigdoa.learning.networks.network import Network


class BeamNet(Network):
    input = "snapshots"

    def __init__(self, sensors, outputs, beams=64):
        super().__init__()
        self.beams = nn.Parameter(torch.randn(beams, sensors, dtype=torch.complex64))
        self.output = nn.Sequential(nn.Linear(beams, 256), nn.ReLU(), nn.Linear(256, outputs))

    def features(self, x):
        """Complex [batch, M, N] -> the logarithm of each beam's share of the power."""
        power = (self.beams @ x).abs().square().mean(-1)
        return (power / power.mean(-1, keepdim=True)).log()

    def forward(self, features):
        return self.output(features)
