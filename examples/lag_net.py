"""A network of your own, with its own features."""

import torch
from torch import nn

from sigdoa.learning.networks.network import Network


class LagNet(Network):
    def __init__(self, sensors, outputs, width=256):
        super().__init__()
        self.hidden, self.output = nn.Linear(2 * sensors - 2, width), nn.Linear(width, outputs)

    def features(self, covariance):
        """Complex [batch, M, M] -> the mean of each diagonal above the main one."""
        lags = [covariance.diagonal(lag, 1, 2).mean(-1) for lag in range(1, covariance.shape[-1])]
        return nn.functional.normalize(torch.view_as_real(torch.stack(lags, -1)).flatten(1))

    def forward(self, features):
        """-> [batch, outputs], before the label's activation."""
        return self.output(self.hidden(features).relu())
