"""Train the HMC-ViT of one entry under `labels`."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from sigdoa.errors import InputError
from sigdoa.labels import LABELS, Label
from sigdoa.settings import Settings
from sigdoa.training.dataset import Dataset
from sigdoa.training.feeds import OffGrid
from sigdoa.training.recipes import RECIPES, Precision, Recipe
from sigdoa.training.variants import train_variant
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


def read_variant(name: str) -> tuple[Label, OffGrid | None]:
    key = f"labels.{name}"
    entry = params.parse(dict[str, Any], params.load()["labels"][name], key)
    if str(entry.get("kind")) not in LABELS:
        raise InputError(f"{key}.kind: must be one of {', '.join(LABELS)}")
    off_grid = entry.pop("off_grid", None)
    label = params.parse(LABELS[entry["kind"]], entry, key)
    return label, None if off_grid is None else params.parse(OffGrid, off_grid, f"{key}.off_grid")


def main(name: str, dataset: str, model_path: str, curve_path: str) -> None:
    settings = params.section(Train, "train")
    label, off_grid = read_variant(name)
    checkpoint = checkpoint_path(name, (settings, label, off_grid), Path(dataset))
    model, curve = train_variant(
        name,
        label,
        off_grid,
        Dataset(Path(dataset)),
        settings.resolved(),
        settings.seed,
        checkpoint,
    )
    model.save(Path(model_path))
    write_curve(curve, Path(curve_path))


if __name__ == "__main__":
    params.run(main)
