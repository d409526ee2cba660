"""Labels: the heads that teach a network a curve over a grid of angles."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional

from sigdoa.learning.heads import Gridless, Head, Task
from sigdoa.support.grid import angle_grid


def sigmoid_sum(grid: Tensor, angles: Tensor, w: float) -> Tensor:
    """Equation 5 before its division by K: [G], [..., K] -> [..., G]."""
    return torch.sigmoid((grid - angles.unsqueeze(-1)) / w).sum(-2)


class Label(Head):
    grid_step: PositiveFloat  # degrees

    closed_grid: ClassVar[bool] = False
    cumulative: ClassVar[bool] = False  # a source is a rise in the curve rather than a peak
    logistic: ClassVar[bool] = True  # the output's activation; otherwise it is linear

    def grid(self, fov: tuple[float, float]) -> Tensor:
        return torch.from_numpy(angle_grid(fov, self.grid_step, closed=self.closed_grid))

    @abstractmethod
    def target(self, grid: Tensor, angles: Tensor) -> Tensor:
        """[G], [..., K] -> [..., G]."""

    def outputs(self, task: Task) -> int:
        return len(self.grid(task.fov))

    def training_loss(self, output: Tensor, angles: Tensor, task: Task) -> Tensor:
        return self.loss(output, self.mixed_target(angles, task))

    @cached_property
    def _grids(self) -> dict[tuple[Task, torch.device], Tensor]:
        """Copying one to a GPU in every step would make it wait."""
        return {}

    def mixed_target(self, angles: Tensor, task: Task) -> Tensor:
        """[B, K] with NaN beyond each row's count -> [B, G]."""
        if (key := (task, angles.device)) not in self._grids:
            self._grids[key] = self.grid(task.fov).float().to(angles.device)
        grid, counts = self._grids[key], task.counts
        target = self.target(grid, angles[:, : counts[0]])
        for count in counts[1:]:
            more = self.target(grid, angles[:, :count].nan_to_num())
            target = torch.where(angles[:, count - 1 : count].isnan(), target, more)
        return target

    def activation(self, output: Tensor) -> Tensor:
        return torch.sigmoid(output) if self.logistic else output

    def inverse_activation(self, curve: Tensor) -> Tensor:
        return torch.logit(curve, eps=torch.finfo(curve.dtype).eps) if self.logistic else curve

    def starting_output(self, curve: Tensor) -> Tensor:
        """One that gives nearly this curve, and leaves a logistic activation some slope."""
        return self.inverse_activation(curve.clamp(1e-3, 1 - 1e-3) if self.logistic else curve)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return functional.mse_loss(self.activation(output), target)

    @property
    def pointwise(self) -> bool:
        """Whether the loss is known to be a mean over grid points, as the built-in ones are."""
        own = type(self)
        return own.activation is Label.activation and own.loss in _POINTWISE_LOSSES


class Sigmoid(Label):
    w: PositiveFloat  # degrees

    cumulative = True

    def target(self, grid: Tensor, angles: Tensor) -> Tensor:
        """Equation 5."""
        return sigmoid_sum(grid, angles, self.w) / angles.shape[-1]


class Gaussian(Label):
    sigma: PositiveFloat  # degrees

    logistic = False  # it would saturate at 1 and flatten the peak

    def target(self, grid: Tensor, angles: Tensor) -> Tensor:
        """The bumps' maximum. Their sum would merge the two sub-peaks of the paper's Figure 2."""
        distance = (grid - angles.unsqueeze(-1)).abs().amin(-2)
        # The clamp keeps the tails out of denormal numbers, which are slow.
        return torch.exp(-0.5 * (distance / self.sigma).clamp(max=8) ** 2)


class Hard(Label):
    closed_grid = True
    logistic = False  # under squared error, bins that it saturates at 0 never learn again

    def target(self, grid: Tensor, angles: Tensor) -> Tensor:
        """One at the bin nearest to each source."""
        nearest = (grid - angles.unsqueeze(-1)).abs().argmin(-1)
        return grid.new_zeros((*angles.shape[:-1], len(grid))).scatter(-1, nearest, 1.0)


class HardWithCrossEntropy(Hard):
    logistic = True

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(output, target)


_POINTWISE_LOSSES = (Label.loss, HardWithCrossEntropy.loss)

HEADS: dict[str, type[Head]] = {
    "sigmoid": Sigmoid,
    "gaussian": Gaussian,
    "hard": Hard,
    "bce": HardWithCrossEntropy,
    "gridless": Gridless,
}
