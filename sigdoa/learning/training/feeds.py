"""Where batches come from. A batch depends on the seed and step alone, so training can resume."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sigdoa.learning.dataset import Dataset, Samples, Stored, sample_bytes

WINDOW_BYTES = 2**29
_LEAST_GAP = 0.1  # degrees: closer sources are drawn no more often than these

# From a split, some of its row numbers and those rows to their snapshots [B, M, N].
Draw = Callable[[str, NDArray[np.intp], Stored, np.random.Generator], NDArray[Any]]


class Examples(NamedTuple):
    data: Tensor  # covariances [B, M, M] or snapshots [B, M, N]
    angles: Tensor  # [B, K]
    snr_db: Tensor  # [B], NaN if it is not known


def covariances(samples: Samples[Tensor]) -> Tensor:
    """[B, M, M]."""
    sensors = samples.diagonal.shape[-1]
    half = torch.diag_embed(samples.diagonal / 2).to(samples.upper.dtype)
    half[:, *torch.triu_indices(sensors, sensors, 1, device=half.device)] = samples.upper
    return half + half.mH


def on_device(stored: Stored, device: torch.device) -> Samples[Tensor]:
    return Samples(*(torch.from_numpy(column).to(device) for column in stored))


def validation_batches(
    dataset: Dataset, draw: Draw | None, size: int, device: torch.device, most: int | None = None
) -> Iterator[Examples]:
    """The validation split, or its `most` first samples. They are the same each time."""
    stop = min(most or dataset.sizes["validation"], dataset.sizes["validation"])
    for start in range(0, stop, size):
        rows = np.arange(start, min(start + size, stop))
        stored = dataset.read("validation", start, rows[-1] + 1)
        samples = on_device(stored, device)
        if draw:
            rng = np.random.default_rng([start, *b"validation snapshots"])
            data = torch.from_numpy(draw("validation", rows, stored, rng)).to(device)
        else:
            data = covariances(samples)
        yield Examples(data, samples.angles, samples.snr_db)


@dataclass(frozen=True)
class Emphasis:
    """Which samples are drawn more often than the dataset holds them."""

    close_share: float  # of the draws, that go by the inverse of the sources' least gap
    snr_ratio: float  # draws of the highest SNR for each of the lowest; geometric in between

    def weights(self, angles: NDArray[Any], snr_db: NDArray[Any]) -> NDArray[np.float64]:
        """[B, K] and [B] -> [B]. Each number of sources keeps its share."""
        gaps, snr_db = np.diff(angles.astype(float)).clip(_LEAST_GAP), np.nan_to_num(snr_db)
        closeness = np.nan_to_num(1 / gaps).max(-1, initial=0)
        weights = self.snr_ratio ** np.interp(snr_db, [snr_db.min(), snr_db.max()], [0, 1])
        counts = np.isfinite(angles).sum(-1)
        for count in np.unique(counts[counts > 1]):
            own = closeness[counts == count]
            weights[counts == count] *= 1 + self.close_share * (own / own.mean() - 1)
        return weights


def resampled(weights: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
    """As many indices as weights. Each comes up as often as expected, rounded up or down."""
    places = (np.arange(len(weights)) + rng.random()) / len(weights)
    return np.searchsorted(weights.cumsum()[:-1] / weights.sum(), places)


class Feed:
    """The dataset, reshuffled each epoch within windows that stay resident on the device.

    The paper's dataset is one window. A larger one is streamed, which bounds the memory. A window
    has the same size on every device, so that the batches do too. With `draw`, they hold snapshots.
    """

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int,
        seed: int,
        device: torch.device,
        emphasis: Emphasis | None,
        draw: Draw | None = None,
    ) -> None:
        self.dataset, self.batch_size, self.seed, self.device = dataset, batch_size, seed, device
        self.emphasis, self.draw = emphasis, draw
        row_bytes = sample_bytes(dataset.array.size, dataset.counts[-1])
        self.window_steps = max(1, WINDOW_BYTES // row_bytes // batch_size)
        self.epoch_steps = math.ceil(dataset.sizes["training"] / batch_size)
        self._resident: dict[int, tuple[Stored, Samples[Tensor]]] = {}
        self._shuffled_for: object = None
        self._order = torch.empty(0)

    def batch(self, step: int) -> Examples:
        epoch, position = divmod(step, self.epoch_steps)
        window, offset = divmod(position, self.window_steps)
        size = self.window_steps * self.batch_size
        if window not in self._resident:
            self._resident.clear()
            stored = self.dataset.read("training", window * size, (window + 1) * size)
            self._resident[window] = stored, on_device(stored, self.device)
        stored, resident = self._resident[window]
        if self._shuffled_for != (epoch, window, self.emphasis):
            rng = np.random.default_rng([self.seed, epoch, window, *b"shuffle"])
            order = rng.permutation(len(stored.angles))
            if self.emphasis:
                order = resampled(self.emphasis.weights(stored.angles, stored.snr_db), rng)[order]
            self._order = torch.from_numpy(order).to(self.device)
            self._shuffled_for = (epoch, window, self.emphasis)
        chosen = self._order[offset * self.batch_size : (offset + 1) * self.batch_size]
        samples = Samples(*(column[chosen] for column in resident))
        if not self.draw:
            return Examples(covariances(samples), samples.angles, samples.snr_db)
        rows, rng = chosen.cpu().numpy(), np.random.default_rng([self.seed, step, *b"snapshots"])
        x = self.draw("training", window * size + rows, Samples(*(c[rows] for c in stored)), rng)
        return Examples(torch.from_numpy(x).to(self.device), samples.angles, samples.snr_db)

    def validation(self, samples: int | None) -> Iterator[Examples]:
        return validation_batches(self.dataset, self.draw, self.batch_size, self.device, samples)
