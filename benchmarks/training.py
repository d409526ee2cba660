"""Dataset generation and training, beside the plain ways of doing them."""

import dataclasses
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.estimation import line_covariance
from benchmarks.tables import Row, show, verdict
from benchmarks.timing import in_turns, seconds
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.designs import Design
from sigdoa.learning.hardware import best_device, has_native_bfloat16, prepare_for_long_run
from sigdoa.learning.training import variants
from sigdoa.learning.training.recipes import RECIPES, Precision
from sigdoa.model.simulation import draw_snapshots
from sigdoa.support.batches import Batch
from sigdoa.support.settings import Array
from stages.shared import params
from stages.shared.variants import read_variant

SHRINK = 10  # training is timed on a dataset this many times smaller


class PlainHmcVit(nn.Module):
    """The same architecture from stock layers, without dropout."""

    def __init__(self) -> None:
        super().__init__()
        convolutions = [nn.Conv1d(3, 12, 3, padding=1), nn.Conv1d(12, 3, 3, padding=1)]
        self.stem = nn.Sequential(*convolutions, nn.Conv1d(3, 128, 6, 6), nn.BatchNorm1d(128))
        self.tokens = nn.Parameter(torch.randn(28, 128))
        block = nn.TransformerEncoderLayer(
            128, 8, 512, 0, "gelu", batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(
            block, 4, nn.LayerNorm(128), enable_nested_tensor=False
        )
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 256), nn.GELU(), nn.Linear(256, 60)
            )
            for _ in range(8)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = self.encoder(nn.functional.pad(self.stem(inputs).mT, (0, 0, 4, 4)) + self.tokens)
        return torch.cat([head(tokens[:, k - 4]) for k, head in enumerate(self.heads)], dim=-1)


def plain_training_rate() -> float:
    device = best_device()
    network = PlainHmcVit().to(device)
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)
    inputs, target = torch.randn(64, 3, 120).to(device), torch.rand(64, 480).to(device)

    def step() -> float:
        optimiser.zero_grad()
        loss = nn.functional.mse_loss(network(inputs).sigmoid(), target)
        loss.backward()
        optimiser.step()
        return loss.item()

    return 64 / seconds(step, 2)


def training_rate(dataset: Dataset, precision: Precision) -> float:
    """Of the whole network, with its share of validations and checkpoints."""
    recipe = dataclasses.replace(RECIPES["fast"], precision=precision, heads=None)
    variant, checkpoint = read_variant("sigmoid"), dataset.path.with_name("checkpoint.pt")
    with patch.object(variants, "_VALIDATIONS", variants._VALIDATIONS // SHRINK):
        started = time.perf_counter()
        variants.train_variant(
            precision, variant.head, variant.architecture, dataset, recipe, 0, checkpoint
        )
    return recipe.epochs * dataset.sizes["training"] / (time.perf_counter() - started)


def plain_drawing_rate(array: Array) -> float:
    rng, pair = np.random.default_rng(0), np.tile([0.0, 9.0], (20, 1))
    exact = line_covariance(pair, pair, array.size)

    def draw() -> Batch:
        x = draw_snapshots(exact, array.snapshots, rng)
        return x @ x.conj().mT

    return 20 / seconds(draw, 2)


def rows(folder: Path) -> Iterator[Row]:
    array, design = params.section(Array, "array"), params.section(Design, "generate")
    drawing = plain_drawing_rate(array)
    prepare_for_long_run()  # as every stage does; the plain training loop gains from it too

    path = folder / "dataset.h5"
    rate = sum(design.sizes(array).values()) / seconds(lambda: design.write(path, array))
    yield [
        "dataset",
        round(rate),
        round(drawing),
        rate / drawing,
        "30 x",
        verdict(rate > 30 * drawing),
    ]

    design.model_copy(update={"draws": max(1, design.draws // SHRINK)}).write(path, array)
    goals: dict[Precision, float] = {"float32": 1.3}
    if has_native_bfloat16(best_device()):
        goals["bfloat16"] = 3
    for precision, goal in goals.items():
        rate, plain = in_turns(
            partial(training_rate, Dataset(path), precision), plain_training_rate
        )
        figures = [round(rate), round(plain), rate / plain]
        yield [f"training, {precision}", *figures, f"{goal} x", verdict(rate > goal * plain)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = ["Samples per second", "sigdoa", "Plain", "Ratio", "Target", ""]
        show("Dataset and training", columns, rows(Path(folder)))
