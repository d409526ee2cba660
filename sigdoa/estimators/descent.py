"""Damped Fisher scoring of a batch, in which each row stops when it has converged."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Proposal(NamedTuple):
    cost: Tensor  # [B], in nats
    step: Tensor  # [B, P]
    gain: Tensor  # [B], the fall in cost that the step promises


def reach(sensors: int) -> float:
    """The furthest that one step moves an omega: a third of a beam."""
    return 2 / sensors


def propose(
    cost: Tensor, score: Tensor, information: Tensor, sources: int, sensors: int
) -> Proposal:
    """The parameters begin with the omega of each source."""
    step = torch.linalg.solve_ex(information, score)[0].nan_to_num(0, 0, 0)
    gain = torch.linalg.vecdot(step, score) / 2
    if sources:
        step /= (step[:, :sources].abs().amax(-1, True) / reach(sensors)).clamp(min=1)
    return Proposal(cost, step, gain)


def cheapest(cost: Tensor, starts: int) -> Tensor:
    """Of a batch that was repeated for each start, the row with each one's lowest cost."""
    rows = torch.arange(len(cost) // starts, device=cost.device)
    return cost.nan_to_num(torch.inf).view(starts, -1).argmin(0) * len(rows) + rows


def descend(
    evaluate: Callable[..., Proposal],
    move: Callable[[Tensor, Tensor], Tensor],
    start: Tensor,
    data: tuple[Tensor, ...],
    tolerance: float,
    iterations: int,
) -> Tensor:
    """Minimise `evaluate(theta, *data).cost`, where `data` has one row per row of theta.

    A step that promises less than `tolerance` is the last, and is taken unchecked.
    """
    theta, result = start, start.clone()
    rows = torch.arange(len(start), device=start.device)
    cost, step, gain = evaluate(theta, *data)
    for _ in range(iterations):
        trial = move(theta, step)
        going = gain > tolerance
        if not going.all():
            result[rows] = trial
            if not going.any():
                return result
            kept = going.nonzero()[:, 0]
            rows, theta, trial, cost, step, gain, *rest = (
                tensor[kept] for tensor in (rows, theta, trial, cost, step, gain, *data)
            )
            data = tuple(rest)
        new = evaluate(trial, *data)
        better = new.cost < cost
        if better.all():
            theta, (cost, step, gain) = trial, new
            continue
        theta = torch.where(better.unsqueeze(-1), trial, theta)
        cost = torch.where(better, new.cost, cost)
        step = torch.where(better.unsqueeze(-1), new.step, step * 0.3)
        gain = torch.where(better, new.gain, gain * 0.3)
    result[rows] = theta
    return result
