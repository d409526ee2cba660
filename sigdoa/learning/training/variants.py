"""Training one HMC-ViT on one label."""

import math
from pathlib import Path

import torch
from torch import Tensor

from sigdoa.learning.dataset import Dataset, Samples
from sigdoa.learning.hardware import best_device
from sigdoa.learning.labels import Label
from sigdoa.learning.networks.hmc_vit import HmcVit, features
from sigdoa.learning.networks.trained import TrainedModel
from sigdoa.learning.training.feeds import Feed
from sigdoa.learning.training.loop import Job, resolve_precision, train
from sigdoa.learning.training.optimisers import Updater
from sigdoa.learning.training.recipes import Recipe

_VALIDATIONS = 20  # per run, or one per epoch if that is more
_SAMPLES_FOR_MEAN = 4096


def train_variant(
    name: str,
    label: Label,
    off_grid: bool,
    dataset: Dataset,
    recipe: Recipe,
    seed: int,
    checkpoint: Path,
) -> tuple[TrainedModel, list[dict[str, float]]]:
    """The model and its loss curve. `off_grid` says what kind of angles the dataset holds."""
    array, device = dataset.array, best_device()
    epoch_steps = math.ceil(dataset.sizes["training"] / recipe.batch_size)
    steps = math.ceil(epoch_steps * recipe.epochs)
    feed = Feed(dataset, recipe.batch_size, seed, device)
    grid = label.grid(array.fov).float().to(device)

    torch.manual_seed(seed)
    network = HmcVit(array.sensors, len(grid), recipe.dropout, recipe.drop_path).to(device)
    if recipe.start_at_mean:
        angles = feed.read("training", 0, _SAMPLES_FOR_MEAN).angles
        network.bias.data = label.inverse_activation(label.target(grid, angles).mean(0))

    def loss(samples: Samples[Tensor]) -> Tensor:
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
        "off_grid": off_grid,
    }
    return TrainedModel(network, array, label, recipe.scaling, training), curve
