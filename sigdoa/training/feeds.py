"""Where batches come from. A batch depends on the seed and step alone, so training can resume."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from pydantic import PositiveFloat

from sigdoa.model.array import Array
from sigdoa.model.simulation import place_pairs
from sigdoa.settings import DecibelRange, Settings
from sigdoa.training.dataset import Dataset, Samples, draw_samples, sample_bytes

WINDOW_BYTES = 2**29


class Feed(Protocol):
    def batch(self, step: int) -> Samples: ...

    def validation(self, samples: int) -> Iterator[Samples]: ...


class StoredFeed:
    """The dataset, reshuffled each epoch within windows that stay resident on the device.

    The paper's dataset is one window. A larger one is streamed, which bounds the memory.
    """

    def __init__(self, dataset: Dataset, batch_size: int, seed: int, device: torch.device) -> None:
        self.dataset, self.batch_size, self.seed, self.device = dataset, batch_size, seed, device
        budget = torch.cuda.mem_get_info()[1] // 4 if device.type == "cuda" else WINDOW_BYTES
        self.window_steps = max(1, budget // sample_bytes(dataset.array.sensors) // batch_size)
        self.epoch_steps = math.ceil(dataset.sizes["training"] / batch_size)
        self._resident: dict[int, Samples] = {}
        self._shuffled_for: tuple[int, int] | None = None
        self._order = torch.empty(0)

    def batch(self, step: int) -> Samples:
        epoch, position = divmod(step, self.epoch_steps)
        window, offset = divmod(position, self.window_steps)
        if window not in self._resident:
            self._resident.clear()
            rows = self.window_steps * self.batch_size
            self._resident[window] = self.dataset.read(
                "training", window * rows, (window + 1) * rows, self.device
            )
        samples = self._resident[window]
        if self._shuffled_for != (epoch, window):
            rng = np.random.default_rng([self.seed, epoch, window, *b"shuffle"])
            self._order = torch.from_numpy(rng.permutation(len(samples.angles))).to(self.device)
            self._shuffled_for = (epoch, window)
        chosen = self._order[offset * self.batch_size : (offset + 1) * self.batch_size]
        return Samples(*(column[chosen] for column in samples))

    def validation(self, samples: int) -> Iterator[Samples]:
        stop = min(samples, self.dataset.sizes["validation"])
        for start in range(0, stop, self.batch_size):
            end = min(start + self.batch_size, stop)
            yield self.dataset.read("validation", start, end, self.device)


class OffGrid(Settings):
    """Fresh pairs at continuous angles, with separations uniform in their logarithm."""

    min_separation: PositiveFloat  # degrees
    snr_db: DecibelRange
    budget: PositiveFloat  # samples seen, as a multiple of the recipe's


class OffGridFeed:
    def __init__(
        self, array: Array, draws: OffGrid, batch_size: int, seed: int, device: torch.device
    ) -> None:
        self.array, self.draws, self.batch_size = array, draws, batch_size
        self.seed, self.device = seed, device

    def batch(self, step: int) -> Samples:
        return self._draw(np.random.default_rng([self.seed, step, *b"training"]))

    def validation(self, samples: int) -> Iterator[Samples]:
        rng = np.random.default_rng([self.seed, *b"validation"])
        for _ in range(0, samples, self.batch_size):
            yield self._draw(rng)

    def _draw(self, rng: np.random.Generator) -> Samples:
        low, high = self.array.fov
        smallest, largest = math.log(self.draws.min_separation), math.log(high - low)
        logarithms = rng.uniform(smallest, largest, self.batch_size)
        angles = place_pairs(torch.from_numpy(np.exp(logarithms)), self.array.fov, rng)
        snr_db = torch.from_numpy(rng.uniform(*self.draws.snr_db, self.batch_size))
        samples = draw_samples(self.array, angles, snr_db, rng)
        return Samples(*(column.to(self.device, non_blocking=True) for column in samples))
