"""The two named ways to train a network."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from sigdoa.learning.training.feeds import Emphasis
from sigdoa.learning.training.optimisers import Optimiser

Precision = Literal["auto", "float32", "bfloat16"]  # auto: bfloat16, if hardware and network allow

CURVE_SAMPLES = 1024  # that the fast recipe validates on


@dataclass(frozen=True)
class HeadPhase:
    """After the whole network has trained, its heads train alone on encodings that are kept."""

    after_epochs: float  # of the whole network, in place of the recipe's: both take about as long
    kept: float  # samples to encode, as a multiple of those that the whole network saw
    passes: float  # over them
    batch_factor: int  # times the recipe's batch size
    forgetting: float
    kept_emphasis: Emphasis  # in choosing the samples to encode
    emphasis: Emphasis  # in drawing from those


@dataclass(frozen=True)
class Recipe:
    name: str
    optimiser: Optimiser
    learning_rate: float | None  # None: the network's own
    batch_size: int
    epochs: float
    least_rows: int  # a user's own data with fewer is repeated, as if it had this many
    precision: Precision
    network_options: dict[str, dict[str, Any]]  # by kind, unless params.yaml gives them
    forgetting: float  # see `Updater`
    emphasis: Emphasis | None  # for a label; it harms a head that gives angles
    heads: HeadPhase | None
    start_at_mean: bool | tuple[str, ...]  # offset a label by its mean: always, or for these kinds
    validation_samples: int | None  # None: the whole validation split

    def offsets(self, kind: str) -> bool:
        chosen = self.start_at_mean
        return chosen if isinstance(chosen, bool) else kind in chosen

    def for_rows(self, rows: int) -> "Recipe":
        repeats, heads = max(1, self.least_rows / rows), self.heads
        heads = heads and replace(heads, after_epochs=repeats * heads.after_epochs)
        return replace(self, epochs=repeats * self.epochs, heads=heads)

    def overridden(self, **changes: Any) -> "Recipe":
        """`epochs` are then the whole network's, whether or not a head phase follows."""
        if "epochs" in changes and self.heads:
            changes.setdefault("heads", replace(self.heads, after_epochs=changes["epochs"]))
        return replace(self, **changes)


RECIPES = {
    "fast": Recipe(
        name="fast",
        optimiser="muon",
        learning_rate=None,
        batch_size=96,
        epochs=0.6,
        least_rows=308_550,  # the paper's
        precision="auto",
        network_options={
            "hmc_vit": {"scaling": "unit"},
            "low_snr_cnn": {"scaling": "unit", "dropout": 0.0},
            "mlp": {"scaling": "unit"},
            "subspace_net": {"dropout": 0.0},
        },
        forgetting=1.0,
        # Low SNRs hold most of the loss, and the encoder decides it. Heads decide the side lobes.
        emphasis=Emphasis(close_share=0.3, snr_ratio=0.25),
        heads=HeadPhase(
            after_epochs=0.35,
            kept=0.7,
            passes=4.5,
            batch_factor=3,
            forgetting=0.4,
            kept_emphasis=Emphasis(close_share=0.5, snr_ratio=1),
            # A faint sample that is drawn many times is learnt by heart.
            emphasis=Emphasis(close_share=0, snr_ratio=4),
        ),
        start_at_mean=("hmc_vit", "low_snr_cnn", "mlp"),
        validation_samples=CURVE_SAMPLES,
    ),
    "paper": Recipe(
        name="paper",
        optimiser="adam",
        learning_rate=1e-4,
        batch_size=64,
        epochs=500,
        least_rows=0,
        precision="float32",
        network_options={
            "hmc_vit": {"scaling": "raw", "dropout": 0.25, "drop_path": 0.2, "original": True}
        },
        forgetting=0.0,
        emphasis=None,
        heads=None,
        start_at_mean=False,
        validation_samples=None,
    ),
}
