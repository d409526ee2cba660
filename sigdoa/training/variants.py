"""Training one HMC-ViT on one label."""

import math
from pathlib import Path

import torch
from torch import Tensor

from sigdoa.hardware import best_device
from sigdoa.labels import Label
from sigdoa.networks.hmc_vit import HmcVit, features
from sigdoa.networks.trained import TrainedModel
from sigdoa.training.dataset import Dataset, Samples
from sigdoa.training.feeds import Feed, OffGrid, OffGridFeed, StoredFeed
from sigdoa.training.loop import Job, resolve_precision, train
from sigdoa.training.optimisers import Updater
from sigdoa.training.recipes import Recipe

_VALIDATIONS = 20  # per run, or one per epoch if that is more
_SAMPLES_FOR_MEAN = 4096


def train_variant(
    name: str,
    label: Label,
    off_grid: OffGrid | None,
    dataset: Dataset,
    recipe: Recipe,
    seed: int,
    checkpoint: Path,
) -> tuple[TrainedModel, list[dict[str, float]]]:
    """The model and its loss curve. With `off_grid`, fresh draws replace the dataset's rows."""
    array, device = dataset.array, best_device()
    epoch_steps = math.ceil(dataset.sizes["training"] / recipe.batch_size)
    steps = math.ceil(epoch_steps * recipe.epochs * (off_grid.budget if off_grid else 1))
    feed: Feed
    if off_grid:
        feed = OffGridFeed(array, off_grid, recipe.batch_size, seed, device)
    else:
        feed = StoredFeed(dataset, recipe.batch_size, seed, device)
    grid = label.grid(array.fov).float().to(device)

    torch.manual_seed(seed)
    network = HmcVit(array.sensors, len(grid), recipe.dropout, recipe.drop_path).to(device)
    if recipe.start_at_mean:
        angles = dataset.read("training", 0, _SAMPLES_FOR_MEAN, device).angles
        network.bias.data = label.inverse_activation(label.target(grid, angles).mean(0))

    def loss(samples: Samples) -> Tensor:
        output = network(features(samples.upper, samples.diagonal, recipe.scaling))
        return label.loss(output, label.target(grid, samples.angles))

    validation_samples = dataset.sizes["validation"]
    if recipe.validation_samples:  # fewer still in a short run, so that validating stays cheap
        validation_samples = min(recipe.validation_samples, steps * recipe.batch_size // 100 + 1)
    job = Job(
        name=name,
        network=network,
        updater=Updater(network, recipe.optimiser, recipe.learning_rate, steps),
        training_loss=lambda step: loss(feed.batch(step)),
        validation_losses=lambda: map(loss, feed.validation(validation_samples)),
        batch_size=recipe.batch_size,
        validation_interval=min(epoch_steps, max(10, math.ceil(steps / _VALIDATIONS))),
        precision=resolve_precision(recipe.precision, device),
    )
    curve = train(job, checkpoint)
    training = {
        "recipe": recipe.name,
        "samples": steps * recipe.batch_size,
        "precision": job.precision,
        "off_grid": off_grid is not None,
    }
    return TrainedModel(network, array, label, recipe.scaling, training), curve
