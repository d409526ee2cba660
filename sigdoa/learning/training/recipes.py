"""The two named ways to train an HMC-ViT."""

from dataclasses import dataclass
from typing import Literal

from sigdoa.learning.networks.hmc_vit import Scaling
from sigdoa.learning.training.optimisers import Optimiser

Precision = Literal["auto", "float32", "bfloat16"]  # auto: bfloat16 where it is native


@dataclass(frozen=True)
class Recipe:
    name: str
    optimiser: Optimiser
    learning_rate: float
    batch_size: int
    epochs: float
    precision: Precision
    scaling: Scaling
    dropout: float
    drop_path: float
    start_at_mean: bool  # set the output bias to the mean target
    validation_samples: int | None  # None: the whole validation split


RECIPES = {
    "fast": Recipe(
        name="fast",
        optimiser="muon",
        learning_rate=2e-3,
        batch_size=128,
        epochs=1,
        precision="auto",
        scaling="normalised",
        dropout=0.0,
        drop_path=0.0,
        start_at_mean=True,
        validation_samples=1024,
    ),
    "paper": Recipe(
        name="paper",
        optimiser="adam",
        learning_rate=1e-4,
        batch_size=64,
        epochs=500,
        precision="float32",
        scaling="raw",
        dropout=0.25,
        drop_path=0.2,
        start_at_mean=False,
        validation_samples=None,
    ),
}
