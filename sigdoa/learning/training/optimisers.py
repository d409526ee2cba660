"""How a gradient becomes a change of weights."""

import math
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
    warm-up and a linear decay to zero. Weight decay alone would shrink every matrix by
    exp(-`forgetting`) over the run, however long that is.
    """

    def __init__(
        self,
        parameters: list[Tensor],
        hidden: list[Tensor],
        kind: Optimiser,
        rate: float,
        steps: int,
        precision: str,
        forgetting: float = 0.0,
    ) -> None:
        self.parameters, self.kind, self.rate, self.steps = parameters, kind, rate, steps
        self.device, self.forgetting = parameters[0].device, forgetting
        self.optimisers: list[torch.optim.Optimizer]
        fused = not any(parameter.is_complex() for parameter in parameters)
        if kind == "adam":
            self.optimisers = [torch.optim.Adam(parameters, rate, fused=fused)]
            return
        others = [p for p in parameters if not any(p is weight for weight in hidden)]
        self.optimisers = [Muon(hidden, rate, getattr(torch, precision))] if hidden else []
        if others:
            self.optimisers += [torch.optim.Adam(others, rate, (0.9, 0.99), 1e-12, fused=fused)]

    @torch.no_grad()
    def update(self, step: int) -> None:
        share = 1.0
        if self.kind == "muon":
            nn.utils.clip_grad_norm_(self.parameters, _GRADIENT_NORM)
            rising = (step + 1) / (_WARM_UP * self.steps)
            share = min(1.0, rising, (1 - step / self.steps) / (1 - _WARM_UP))
        if self.forgetting:
            kept = math.exp(-2 * share * self.forgetting / self.steps)  # the shares average 1/2
            for parameter in self.parameters:
                if parameter.ndim > 1 and parameter.grad is not None:
                    parameter.mul_(kept)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.rate * share
            optimiser.step()
            optimiser.zero_grad()
