"""What a network's outputs mean. A head owns the target, the loss and the way back to angles."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sigdoa.support.batches import Batch
from sigdoa.support.settings import Settings


@dataclass(frozen=True)
class Task:
    """What a model is trained to find."""

    fov: tuple[float, float]  # degrees
    counts: tuple[int, ...]  # the numbers of sources, ascending


class Head(Settings):
    kind: str  # a key of HEADS, or the name of a user's class

    @abstractmethod
    def outputs(self, task: Task) -> int:
        """How many numbers the network gives."""

    @abstractmethod
    def training_loss(self, output: Tensor, angles: Tensor, task: Task) -> Tensor:
        """The mean over [B, outputs], and [B, K] degrees with NaN beyond each row's count."""

    def activation(self, output: Tensor) -> Tensor:
        return output

    def angles(self, values: Batch, sources: int, task: Task) -> Batch:
        """[B, outputs], after the activation -> [B, K] degrees. A label has readouts instead."""
        raise NotImplementedError(f"{self.kind} must define angles()")


def periodic_rmse(estimates: Tensor, truth: Tensor, period: float) -> Tensor:
    """The RMSPE (Routtenberg and Tabrikian, 2011), which has no order: [B, K] twice -> [B].

        min over permutations P of √(mean(wrap(θ - P θ̂)²))

    On a circle, the best P is one of the K rotations of the sorted order (Delon, Salomon and
    Sobolevski, 2010), so K! need not be tried.
    """
    estimates, truth = ((angles % period).sort().values for angles in (estimates, truth))
    rotations = torch.stack([estimates.roll(turn, -1) for turn in range(truth.shape[-1])])
    errors = (rotations - truth + period / 2) % period - period / 2
    return torch.linalg.vector_norm(errors, dim=-1).amin(0) / math.sqrt(truth.shape[-1])


class Gridless(Head):
    """The angles themselves, in radians: K outputs in turn for each number of sources K."""

    def outputs(self, task: Task) -> int:
        return sum(task.counts)

    def training_loss(self, output: Tensor, angles: Tensor, task: Task) -> Tensor:
        present, truth = angles.isfinite().sum(-1), angles.nan_to_num().deg2rad()
        period, blocks = math.radians(_period(task)), output.float().split(list(task.counts), -1)
        losses = [
            periodic_rmse(block, truth[:, :count], period) * (present == count)
            for count, block in zip(task.counts, blocks, strict=True)
        ]
        return torch.stack(losses).sum(0).mean()

    def angles(self, values: Batch, sources: int, task: Task) -> Batch:
        start, period = sum(task.counts[: task.counts.index(sources)]), _period(task)
        seam = (sum(task.fov) - period) / 2
        wrapped = (np.rad2deg(values[:, start : start + sources]) - seam) % period + seam
        return wrapped.clip(*task.fov)


def _period(task: Task) -> float:
    """In degrees. The two ends of a line's view are alike, and a wider view is a ring's."""
    return 180 if max(map(abs, task.fov)) <= 90 else 360
