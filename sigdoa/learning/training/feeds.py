"""Where batches come from. A batch depends on the seed and step alone, so training can resume."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from sigdoa.learning.dataset import Dataset, Samples, sample_bytes

WINDOW_BYTES = 2**29


def covariances(samples: Samples[Tensor]) -> Tensor:
    """[B, M, M]."""
    sensors = samples.diagonal.shape[-1]
    half = torch.diag_embed(samples.diagonal / 2).to(samples.upper.dtype)
    half[:, *torch.triu_indices(sensors, sensors, 1, device=half.device)] = samples.upper
    return half + half.mH


class Feed:
    """The dataset, reshuffled each epoch within windows that stay resident on the device.

    The paper's dataset is one window. A larger one is streamed, which bounds the memory.
    """

    def __init__(self, dataset: Dataset, batch_size: int, seed: int, device: torch.device) -> None:
        self.dataset, self.batch_size, self.seed, self.device = dataset, batch_size, seed, device
        budget = torch.cuda.mem_get_info()[1] // 4 if device.type == "cuda" else WINDOW_BYTES
        self.window_steps = max(1, budget // sample_bytes(dataset.array.size) // batch_size)
        self.epoch_steps = math.ceil(dataset.sizes["training"] / batch_size)
        self._resident: dict[int, Samples[Tensor]] = {}
        self._shuffled_for: tuple[int, int] | None = None
        self._order = torch.empty(0)

    def batch(self, step: int) -> Samples[Tensor]:
        epoch, position = divmod(step, self.epoch_steps)
        window, offset = divmod(position, self.window_steps)
        if window not in self._resident:
            self._resident.clear()
            rows = self.window_steps * self.batch_size
            self._resident[window] = self.read("training", window * rows, (window + 1) * rows)
        samples = self._resident[window]
        if self._shuffled_for != (epoch, window):
            rng = np.random.default_rng([self.seed, epoch, window, *b"shuffle"])
            self._order = torch.from_numpy(rng.permutation(len(samples.angles))).to(self.device)
            self._shuffled_for = (epoch, window)
        chosen = self._order[offset * self.batch_size : (offset + 1) * self.batch_size]
        return Samples(*(column[chosen] for column in samples))

    def validation(self, samples: int) -> Iterator[Samples[Tensor]]:
        stop = min(samples, self.dataset.sizes["validation"])
        for start in range(0, stop, self.batch_size):
            end = min(start + self.batch_size, stop)
            yield self.read("validation", start, end)

    def read(self, split: str, start: int, stop: int) -> Samples[Tensor]:
        columns = self.dataset.read(split, start, stop)
        return Samples(*(torch.from_numpy(column).to(self.device) for column in columns))
