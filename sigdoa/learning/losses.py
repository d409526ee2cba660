"""A head's loss over the whole validation split, for a network or for a label's limit."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from sigdoa.learning.heads import Head, Task
from sigdoa.learning.training.feeds import Examples

HIGH_SNR_DB = 0.0


@dataclass
class Losses:
    """Takes batches of CURVE_SAMPLES, so that the first is that of the fast recipe's curve."""

    head: Head
    task: Task
    _batches: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def add(self, output: Tensor, examples: Examples) -> None:
        """`output` is [B, outputs], before the head's activation."""
        everything = torch.ones(len(output), dtype=torch.bool)
        subsets = {"validation_loss": everything, "high_snr_loss": examples.snr_db >= HIGH_SNR_DB}
        if not self._batches:
            subsets["curve_loss"] = everything
        for name, rows in subsets.items():
            if rows.any():
                loss = self.head.training_loss(
                    output[rows].float(), examples.angles[rows], self.task
                )
                self._batches.setdefault(name, []).append((int(rows.sum()), loss.item()))

    def means(self) -> dict[str, float]:
        """Over all samples, over those of a high SNR if there are any, and over the first batch."""
        return {
            name: float(f"{sum(n * loss for n, loss in sums) / sum(n for n, _ in sums):.5g}")
            for name, sums in self._batches.items()
        }
