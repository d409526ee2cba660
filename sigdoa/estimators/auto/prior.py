"""What `auto` believes before it sees the data. Costs are negative log densities, in nats."""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from sigdoa.model.band import wrap
from sigdoa.model.likelihood import Layout, source_pairs

DECIBEL = math.log(10) / 10  # in natural-log power

# Two sources' difference in dB follows Student's t, whose core is a Gaussian of this deviation.
_POWER_SPREAD = 2.6 * DECIBEL
# Reported deviations assume a wider one, as the data may not tell an unequal pair from an equal.
_DOUBTFUL_SPREAD = 9.0 * DECIBEL
# The further a scene stands above the noise, the wider the differences that it can show, so the
# heavier the tails. These are (degrees of freedom + 1) / 2 at the two ends of a range of
# visibility, which is sensors x total SNR x sqrt(snapshots).
_TAIL_EXPONENTS = (6.0, 1.15)
_VISIBILITIES = (math.log(700), math.log(20_000))
_EQUAL_POWER_PRECISION = 1e3  # per snapshot
# A mild push between sources within a beam moves the mode toward the posterior median, which
# unlike the mode never puts two sources at one angle.
_REPULSION = 0.12
# Noise has a peak in every beam, so a lone source that is much weaker than the others is more
# often noise than its prior alone says. With that prior it costs this many nats at most.
_IMBALANCE_SCALE = 3.5 * DECIBEL
_IMBALANCE_LIMIT = 12.5


def imbalance(log_ratio: Tensor, already: Tensor | float) -> Tensor:
    """A lone source's cost beyond what the prior has `already` charged, when solutions compete."""
    total = (already + 0.5 * (log_ratio / _IMBALANCE_SCALE) ** 2).clamp(max=_IMBALANCE_LIMIT)
    return (total - already).clamp(min=0)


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
        """The cost [B], its gradient [B, P] and a positive stand-in for its Hessian [B, P, P].

        `doubtful` makes the two derivatives those of the wider prior.
        """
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
            variance = _POWER_SPREAD**2
            share, exponent = 2 / max(self.layout.sources, 1), self._tail_exponent(theta)
            widening = 1 + ratio * ratio / (2 * variance * exponent)
            pull, unequal = (share / variance) / widening, share * exponent * widening.log()
            if doubtful:
                pull = share / (_DOUBTFUL_SPREAD**2 + ratio * ratio / 4)
        shrinking = precisions * theta
        cost = (_REPULSION * closeness.log1p() + unequal).sum(-1)
        cost += torch.linalg.vecdot(shrinking, theta) / 2
        gradient = torch.cat([-push * separation, pull * ratio], dim=-1) @ differences + shrinking
        weights = torch.cat([push, pull], dim=-1)
        hessian = (differences.T * weights.unsqueeze(1)) @ differences
        return cost, gradient, hessian + torch.diag_embed(precisions)

    def _tail_exponent(self, theta: Tensor) -> Tensor:
        """[B, 1]. The total power is well measured, so this is constant near any mode."""
        sources, (faint, bright), (light, heavy) = (
            self.layout.sources,
            _VISIBILITIES,
            _TAIL_EXPONENTS,
        )
        snr = theta[:, sources : 2 * sources].logsumexp(-1, keepdim=True) - theta[:, -1:]
        above = snr + (math.log(self.layout.sensors * math.sqrt(self.snapshots)) - faint)
        return (light + above * ((heavy - light) / (bright - faint))).clamp(heavy, light)
