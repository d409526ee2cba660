"""What `auto` believes before it sees the data. Costs are negative log densities, in nats."""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from sigdoa.model.band import wrap
from sigdoa.model.likelihood import Layout, source_pairs

DECIBEL = math.log(10) / 10  # in natural-log power

# Two sources' difference in dB follows Student's t.
_POWER_FREEDOM = 3
_POWER_SCALE = 3.4 * DECIBEL
# Reported deviations assume a wider spread, as the data may not tell an unequal pair from an equal.
_DOUBTFUL_SCALE = 7.5 * DECIBEL
_EQUAL_POWER_PRECISION = 1e3  # per snapshot
# A mild push between sources within a beam moves the mode toward the posterior median, which
# unlike the mode never puts two sources at one angle.
_REPULSION = 0.2
# A second source that is much weaker than the first is more often noise than it is a source.
_IMBALANCE_SCALE = 3.5 * DECIBEL
_IMBALANCE_LIMIT = 8.0


def imbalance(log_ratio: Tensor) -> Tensor:
    """The extra cost, when whole solutions are compared, of their widest ratio of powers."""
    return (0.5 * (log_ratio / _IMBALANCE_SCALE) ** 2).clamp(max=_IMBALANCE_LIMIT)


@cache
def _differences(layout: Layout, device: torch.device) -> Tensor:
    """[2 pairs, P], taking parameters to each pair's difference in omega, then in log power."""
    later, earlier = source_pairs(layout.sources, device)
    identity = torch.eye(layout.size, dtype=torch.float64, device=device)
    shifted = identity[layout.sources :]
    return torch.cat([identity[later] - identity[earlier], shifted[later] - shifted[earlier]])


@dataclass(frozen=True)
class Prior:
    layout: Layout
    snapshots: int
    equal_power: bool

    def precisions(self, error_scales: Tensor) -> Tensor:
        """[B, P] of the zero-mean Gaussians, from [B, 3] rms log gain, phase and log noise."""
        layout = self.layout
        precisions = error_scales.new_zeros((len(error_scales), layout.size))
        if layout.correlated:
            precisions[:, layout.mixing] = 2.0
        if layout.imperfect:
            precisions[:, layout.errors] = error_scales.repeat_interleave(layout.sensors, -1) ** -2
        return precisions

    def at(
        self, theta: Tensor, precisions: Tensor, *, doubtful: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The cost [B], its gradient [B, P] and a positive stand-in for its Hessian [B, P, P]."""
        differences = _differences(self.layout, theta.device)
        separation, ratio = (theta @ differences.T).tensor_split(2, dim=-1)
        separation = wrap(separation)
        squared = separation * separation + 1e-16
        closeness = (2 / self.layout.sensors) ** 2 / squared
        push = 2 * _REPULSION * closeness / ((1 + closeness) * squared)
        if self.equal_power and not self.layout.correlated:
            pull = torch.full_like(ratio, _EQUAL_POWER_PRECISION * self.snapshots)
            unequal = pull * ratio * ratio / 2
        else:
            spread = _POWER_FREEDOM * (_DOUBTFUL_SCALE if doubtful else _POWER_SCALE) ** 2
            share = (_POWER_FREEDOM + 1) / max(self.layout.sources, 1)
            widening = 1 + ratio * ratio / spread
            pull, unequal = (2 * share / spread) / widening, share * widening.log()
        shrinking = precisions * theta
        cost = (_REPULSION * closeness.log1p() + unequal).sum(-1)
        cost += torch.linalg.vecdot(shrinking, theta) / 2
        gradient = torch.cat([-push * separation, pull * ratio], dim=-1) @ differences + shrinking
        weights = torch.cat([push, pull], dim=-1)
        hessian = (differences.T * weights.unsqueeze(1)) @ differences
        return cost, gradient, hessian + torch.diag_embed(precisions)
