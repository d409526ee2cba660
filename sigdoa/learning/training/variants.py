"""Training one network on one label."""

import math
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from sigdoa.learning.dataset import Dataset, Samples
from sigdoa.learning.hardware import best_device
from sigdoa.learning.labels import Label
from sigdoa.learning.networks.trained import Architecture, TrainedModel
from sigdoa.learning.training.feeds import Feed, covariances
from sigdoa.learning.training.loop import Job, resolve_precision, train
from sigdoa.learning.training.optimisers import Updater
from sigdoa.learning.training.recipes import Recipe

_VALIDATIONS = 20  # per run, or one per epoch if that is more
_SAMPLES_FOR_MEAN = 4096


def train_variant(
    name: str,
    label: Label,
    architecture: Architecture,
    dataset: Dataset,
    recipe: Recipe,
    seed: int,
    checkpoint: Path,
) -> tuple[TrainedModel, list[dict[str, float]]]:
    """The model and its loss curve."""
    device = best_device()
    epoch_steps = math.ceil(dataset.sizes["training"] / recipe.batch_size)
    steps = math.ceil(epoch_steps * recipe.epochs)
    feed = Feed(dataset, recipe.batch_size, seed, device)

    torch.manual_seed(seed)
    options = {**recipe.network_options.get(architecture.kind, {}), **architecture.options}
    architecture = replace(architecture, options=options)
    model = TrainedModel(architecture, dataset.array, label, dataset.counts).to(device)
    if recipe.start_at_mean:
        angles = feed.read("training", 0, _SAMPLES_FOR_MEAN).angles
        model.offset = label.inverse_activation(model.target(angles).mean(0))

    def loss(samples: Samples[Tensor]) -> Tensor:
        return label.loss(model(covariances(samples)), model.target(samples.angles))

    validation_samples = dataset.sizes["validation"]
    if recipe.validation_samples:  # fewer still in a short run, so that validating stays cheap
        validation_samples = min(recipe.validation_samples, steps * recipe.batch_size // 100 + 1)
    rate = recipe.learning_rate or model.network.learning_rate
    job = Job(
        name=name,
        network=model,
        updater=Updater(model, model.network.hidden_weights(), recipe.optimiser, rate, steps),
        training_loss=lambda step: loss(feed.batch(step)),
        validation_losses=lambda: map(loss, feed.validation(validation_samples)),
        batch_size=recipe.batch_size,
        validation_interval=min(epoch_steps, max(10, math.ceil(steps / _VALIDATIONS))),
        precision=resolve_precision(recipe.precision, device),
    )
    curve = train(job, checkpoint)
    model.facts = {
        "recipe": recipe.name,
        "samples": steps * recipe.batch_size,
        "precision": job.precision,
        "off_grid": dataset.off_grid,
    }
    return model, curve
