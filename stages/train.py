"""Train the HMC-ViT of one entry under `labels`."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from sigdoa.errors import InputError
from sigdoa.learning.dataset import Dataset
from sigdoa.learning.hardware import prepare_for_long_run
from sigdoa.learning.labels import LABELS, Label
from sigdoa.learning.training.recipes import RECIPES, Precision, Recipe
from sigdoa.learning.training.variants import train_variant
from sigdoa.settings import Settings
from stages import params
from stages.checkpoints import checkpoint_path
from stages.curves import write_curve


class Train(Settings):
    """A recipe, and overrides that apply to whichever recipe is chosen."""

    recipe: Literal["fast", "paper"]
    seed: NonNegativeInt
    precision: Precision | None
    epochs: PositiveFloat | None
    batch_size: PositiveInt | None
    learning_rate: PositiveFloat | None

    def resolved(self) -> Recipe:
        overrides = self.model_dump(exclude={"recipe", "seed"}, exclude_none=True)
        return dataclasses.replace(RECIPES[self.recipe], **overrides)


def read_label(name: str) -> Label:
    key = f"labels.{name}"
    entry = params.parse(dict[str, Any], params.load()["labels"][name], key)
    if str(entry.get("kind")) not in LABELS:
        raise InputError(f"{key}.kind: must be one of {', '.join(LABELS)}")
    entry.pop("off_grid", None)
    return params.parse(LABELS[entry["kind"]], entry, key)


def main(
    name: str, on_grid_path: str, off_grid_path: str, model_path: str, curve_path: str
) -> None:
    settings, label = params.section(Train, "train"), read_label(name)
    off_grid = params.load()["labels"][name].get("off_grid") is not None
    dataset = Dataset(Path(off_grid_path if off_grid else on_grid_path))
    checkpoint = checkpoint_path(name, (settings, label), dataset.path)
    model, curve = train_variant(
        name, label, off_grid, dataset, settings.resolved(), settings.seed, checkpoint
    )
    model.save(Path(model_path))
    write_curve(curve, Path(curve_path))


if __name__ == "__main__":
    prepare_for_long_run()
    params.run(main)
