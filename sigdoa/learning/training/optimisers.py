"""How a gradient becomes a change of weights."""

from typing import Literal

import torch
from torch import Tensor, nn

from sigdoa.learning.training.muon import Muon

Optimiser = Literal["adam", "muon"]

_WARM_UP = 0.03  # share of the steps
_GRADIENT_NORM = 1e-3  # below the usual norm, so every batch counts alike as the loss falls


class Updater:
    """`adam` is plain Adam at a constant rate.

    `muon` is Muon on the `hidden` weights and Adam elsewhere, with clipped gradients, a short
    warm-up and a linear decay to zero.
    """

    def __init__(
        self, network: nn.Module, hidden: list[Tensor], kind: Optimiser, rate: float, steps: int
    ) -> None:
        self.kind, self.rate, self.steps = kind, rate, steps
        self.parameters = list(network.parameters())
        self.optimisers: list[torch.optim.Optimizer]
        if kind == "adam":
            self.optimisers = [torch.optim.Adam(self.parameters, rate, fused=True)]
            return
        others = [p for p in self.parameters if not any(p is weight for weight in hidden)]
        self.optimisers = [Muon(hidden, rate)] if hidden else []
        if others:
            self.optimisers += [torch.optim.Adam(others, rate, (0.9, 0.99), 1e-12, fused=True)]

    def update(self, step: int) -> None:
        share = 1.0
        if self.kind == "muon":
            nn.utils.clip_grad_norm_(self.parameters, _GRADIENT_NORM)
            rising = (step + 1) / (_WARM_UP * self.steps)
            share = min(1.0, rising, (1 - step / self.steps) / (1 - _WARM_UP))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.rate * share
            optimiser.step()
            optimiser.zero_grad()
