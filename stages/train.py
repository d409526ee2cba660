"""Train the network of one entry under `labels`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat

from sigdoa.learning.dataset import Dataset
from sigdoa.learning.hardware import prepare_for_long_run
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.snapshots import snapshots_for
from sigdoa.learning.training.recipes import RECIPES, Precision, Recipe
from sigdoa.learning.training.variants import train_variant
from sigdoa.support.settings import Seed, Settings
from stages.shared import params
from stages.shared.checkpoints import checkpoint_path
from stages.shared.curves import write_curve
from stages.shared.variants import Variant, read_variant


class Train(Settings):
    """A recipe, and overrides that apply to whichever recipe is chosen."""

    recipe: Literal["fast", "paper"]
    seed: Seed
    precision: Precision | None
    epochs: Annotated[float, Field(gt=0, le=1e6)] | None
    batch_size: Annotated[int, Field(gt=0, le=2**20)] | None
    learning_rate: PositiveFloat | None
    start_at_mean: bool | None = None
    start_from: str | None = None  # a model's file

    def resolved(self) -> Recipe:
        overrides = self.model_dump(exclude={"recipe", "seed", "start_from"}, exclude_none=True)
        return RECIPES[self.recipe].overridden(**overrides)

    def starting_model(self, variant: Variant) -> TrainedModel | None:
        return TrainedModel.load(Path(self.start_from), variant.code) if self.start_from else None


def read_train(name: str) -> Train:
    """The `train` section, with the label's own keys in place of its."""
    settings, key = params.load(), f"labels.{name}.train"
    own = params.parse(dict[str, Any], settings["labels"][name].get("train") or {}, key)
    return params.parse(Train, settings["train"] | own, key)


def main(
    name: str, inputs: str, on_grid_path: str, off_grid_path: str, model_path: str, curve_path: str
) -> None:
    settings, variant = read_train(name), read_variant(name)
    dataset = Dataset(Path(off_grid_path if variant.off_grid else on_grid_path))
    entry = params.load()["labels"][name]
    checkpoint = checkpoint_path(name, (settings, entry), dataset.path, Path(inputs))
    architecture, recipe, seed = variant.architecture, settings.resolved(), settings.seed
    if "file" in dataset.design and settings.epochs is None:
        recipe = recipe.for_rows(dataset.sizes["training"])
    draw, start = snapshots_for(architecture.network, dataset), settings.starting_model(variant)
    model, curve = train_variant(
        name, variant.head, architecture, dataset, recipe, seed, checkpoint, draw, start
    )
    if draw:
        model.facts["gaussian"] = draw.gaussian and (not start or start.facts.get("gaussian"))
    if start:
        model.facts["start_from"] = settings.start_from
    model.save(Path(model_path))
    write_curve(curve, Path(curve_path))


if __name__ == "__main__":
    prepare_for_long_run()
    params.run(main)
