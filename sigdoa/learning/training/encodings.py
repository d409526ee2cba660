"""Batches for training a network's heads alone, on encodings that are computed once and kept."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sigdoa.learning.labels import Label
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.training.feeds import WINDOW_BYTES, Emphasis, Examples, resampled

_REACH = 0.2  # of a sector's width: how far outside it a source still counts as near
_FAR = 0.15  # how often a head draws a sample with no source near, beside one with


class KeptEncodings:
    """Each head outputs one sector of the grid, and has little to learn where no source is near.

    So each draws its own samples, and a row of a batch joins their sectors. That leaves the loss
    the same only if it is a mean over grid points. Under any other, the heads share their samples.

    Shapes: N kept samples, H heads, B batch, G grid points.
    """

    def __init__(
        self,
        model: TrainedModel,
        label: Label,
        batches: Iterable[Examples],
        emphasis: Emphasis,
        batch_size: int,
        seed: int,
    ) -> None:
        self.model, self.label, self.batch_size, self.seed = model, label, batch_size, seed
        self.encodings, self.angles, snr_db = _encoded(model, batches)  # [N, H, ...], [N, K], [N]
        self._heads = torch.arange(self.encodings.shape[1], device=self.angles.device)
        owners, grid = model.network.head_of_outputs(), label.grid(model.array.fov)
        self._owners = owners.to(self.angles.device).view(1, 1, -1)
        angles, step = self.angles.cpu(), label.grid_step
        shared = emphasis.weights(angles.numpy(), snr_db.cpu().numpy())
        self._weights = [shared]
        if label.pointwise:
            sectors = [grid[owners == head] for head in owners.unique()]
            self._weights = [shared * _nearness(angles, sector, step) for sector in sectors]
        self._pass, self._order = -1, torch.empty(0)

    def loss(self, step: int) -> Tensor:
        model, label, size = self.model, self.label, self.batch_size
        number, place = divmod(step, math.ceil(len(self.angles) / size))
        if number != self._pass:
            self._pass, self._order = number, self._shuffled(number)
        rows = self._order[place * size : (place + 1) * size]  # [B, H]
        output = model.network.decode(self.encodings[rows, self._heads]) + model.offset
        angles = self.angles[rows.flatten()]
        targets = label.mixed_target(angles, model.task).unflatten(0, rows.shape)  # [B, H, G]
        return label.loss(output, targets.take_along_dim(self._owners, 1).squeeze(1))

    def _shuffled(self, number: int) -> Tensor:
        """The samples of one pass, [N, H]."""
        rng = np.random.default_rng([self.seed, number, *b"heads"])
        columns = [rng.permutation(resampled(weights, rng)) for weights in self._weights]
        order = torch.from_numpy(np.column_stack(columns)).to(self.angles.device)
        return order.expand(-1, len(self._heads))


def _nearness(angles: Tensor, sector: Tensor, grid_step: float) -> NDArray[np.float64]:
    """How often a sector's head draws each sample: [N, K] and the sector's grid -> [N]."""
    reach = (0.5 + _REACH) * len(sector) * grid_step
    return np.where(((angles - sector.mean()).abs() < reach).any(-1), 1.0, _FAR)


@torch.no_grad()
def _encoded(model: TrainedModel, batches: Iterable[Examples]) -> list[Tensor]:
    """Encodings, angles and SNRs, of as many batches as fit in a window."""
    network, parts, held = model.eval().network, [], 0
    for samples in batches:
        encoding = network.encode(network.features(samples.data))
        parts.append((encoding, samples.angles, samples.snr_db))
        held += 4 * encoding.numel()  # as in float32, so that every device keeps as many
        if held >= WINDOW_BYTES:
            break
    return [torch.cat(column) for column in zip(*parts, strict=True)]
