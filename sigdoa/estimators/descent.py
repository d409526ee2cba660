"""Damped Fisher scoring of a batch, in which each row stops when it has converged."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


class Proposal(NamedTuple):
    cost: Tensor  # [B], in nats
    step: Tensor  # [B, P]
    gain: Tensor  # [B], the fall in cost that the step promises


def propose(cost: Tensor, score: Tensor, information: Tensor) -> Proposal:
    step = torch.linalg.solve_ex(information, score)[0].nan_to_num(0, 0, 0)
    return Proposal(cost, step, torch.linalg.vecdot(step, score) / 2)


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
