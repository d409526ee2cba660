"""Training one network under one head."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from sigdoa.learning.dataset import Dataset
from sigdoa.learning.hardware import best_device
from sigdoa.learning.heads import Head
from sigdoa.learning.labels import Label
from sigdoa.learning.networks.trained import Architecture, TrainedModel
from sigdoa.learning.training.encodings import KeptEncodings
from sigdoa.learning.training.feeds import Draw, Examples, Feed
from sigdoa.learning.training.loop import Job, in_precision, resolve_precision, train
from sigdoa.learning.training.optimisers import Updater
from sigdoa.learning.training.recipes import HeadPhase, Recipe
from sigdoa.support.errors import InputError
from sigdoa.support.settings import Array

_VALIDATIONS = 20  # of the whole network, or one per epoch if that is more
_HEAD_VALIDATIONS = 3
_TRAINED_PER_VALIDATED = 8  # samples, at least
_LEAST_INTERVAL = 10  # steps between validations
_SAMPLES_FOR_MEAN = 4096


def precision_for(model: TrainedModel, recipe: Recipe, device: torch.device) -> str:
    if recipe.precision == "auto" and not model.network.allows_bfloat16:
        return "float32"
    return resolve_precision(recipe.precision, device)


def untrained(
    architecture: Architecture,
    array: Array,
    head: Head,
    counts: tuple[int, ...],
    recipe: Recipe,
    start: TrainedModel | None = None,
) -> TrainedModel:
    """The network's options are by default the recipe's, or those of the model to `start` from."""
    kind = architecture.kind
    if start and start.architecture.kind != kind:
        raise InputError(f"the saved model is a {start.architecture.kind}, not a {kind}")
    usual = start.architecture.options if start else recipe.network_options.get(kind, {})
    architecture = replace(architecture, options={**usual, **architecture.options})
    model = TrainedModel(architecture, array, head, counts)
    if start:
        own, saved = ({k: v.shape for k, v in m.state_dict().items()} for m in (model, start))
        for name in sorted(key for key in own | saved if own.get(key) != saved.get(key)):
            raise InputError(f"the saved model's {name} has another size, or is not in both")
        model.load_state_dict(start.state_dict())
    return model


class Phases:
    """The jobs that a recipe makes of one model and dataset."""

    def __init__(self, name: str, model: TrainedModel, feed: Feed, recipe: Recipe) -> None:
        self.name, self.model, self.feed, self.recipe = name, model, feed, recipe
        separable = isinstance(model.head, Label) and model.network.head_weights()
        self.plan = recipe.heads if separable else None
        epochs = self.plan.after_epochs if self.plan else recipe.epochs
        self.steps = math.ceil(feed.epoch_steps * epochs)
        self.rate = recipe.learning_rate or model.network.learning_rate
        self.precision = precision_for(model, recipe, feed.device)

    def _loss(self, examples: Examples) -> Tensor:
        return self.model.loss(examples.data, examples.angles)

    def _validation_loss(self) -> Tensor:
        batches = self.feed.validation(self.recipe.validation_samples)
        sizes, losses = zip(*((len(b.angles), self._loss(b)) for b in batches), strict=True)
        return torch.stack(losses) @ losses[0].new_tensor(sizes) / sum(sizes)

    def _job(
        self,
        name: str,
        updater: Updater,
        loss: Callable[[int], Tensor],
        batch_size: int,
        interval: float,
    ) -> Job:
        interval = max(_LEAST_INTERVAL, math.ceil(interval))
        return Job(name, updater, loss, self._validation_loss, batch_size, interval, self.precision)

    def whole(self) -> Job:
        recipe, feed, network = self.recipe, self.feed, self.model.network
        updater = Updater(
            list(network.parameters()),
            network.hidden_weights(),
            recipe.optimiser,
            self.rate,
            self.steps,
            self.precision,
            recipe.forgetting,
        )
        # Validating on a subset must stay cheap beside the training, even in a short run.
        subset = min(recipe.validation_samples or 0, feed.dataset.sizes["validation"])
        cheap = _TRAINED_PER_VALIDATED * subset / recipe.batch_size
        interval = min(feed.epoch_steps, max(cheap, self.steps / _VALIDATIONS))
        return self._job(
            self.name, updater, lambda step: self._loss(feed.batch(step)), feed.batch_size, interval
        )

    def heads(self, plan: HeadPhase, label: Label) -> Job:
        feed, size = self.feed, plan.batch_factor * self.recipe.batch_size
        feed.emphasis = plan.kept_emphasis
        numbers = range(min(feed.epoch_steps, math.ceil(self.steps * plan.kept)))
        with in_precision(self.precision, feed.device):
            # The second epoch's order, so that these are not the first batches again.
            batches = (feed.batch(feed.epoch_steps + number) for number in numbers)
            kept = KeptEncodings(self.model, label, batches, plan.emphasis, size, feed.seed)
        steps = math.ceil(plan.passes * len(kept.angles) / size)
        weights, kind = self.model.network.head_weights(), self.recipe.optimiser
        updater = Updater(weights, [], kind, self.rate, steps, self.precision, plan.forgetting)
        name = f"{self.name}'s heads"
        return self._job(name, updater, kept.loss, size, steps / _HEAD_VALIDATIONS)


def train_variant(
    name: str,
    head: Head,
    architecture: Architecture,
    dataset: Dataset,
    recipe: Recipe,
    seed: int,
    checkpoint: Path,
    draw: Draw | None = None,
    start: TrainedModel | None = None,
) -> tuple[TrainedModel, list[dict[str, float]]]:
    """The model and its loss curve. A network that takes snapshots gets them from `draw`."""
    device = best_device()
    torch.manual_seed(seed)
    model = untrained(architecture, dataset.array, head, dataset.counts, recipe, start).to(device)
    if isinstance(head, Label) and recipe.offsets(architecture.kind) and not start:
        angles = torch.from_numpy(dataset.read("training", 0, _SAMPLES_FOR_MEAN).angles).to(device)
        model.offset = head.starting_output(head.mixed_target(angles, model.task).mean(0))

    emphasis = recipe.emphasis if isinstance(head, Label) else None
    feed = Feed(dataset, recipe.batch_size, seed, device, emphasis, draw)
    phases = Phases(name, model, feed, recipe)
    jobs: list[Callable[[], Job]] = [phases.whole]
    if (plan := phases.plan) and isinstance(head, Label):
        jobs.append(lambda: phases.heads(plan, head))
    curve = train(model, jobs, checkpoint)
    samples = phases.steps * recipe.batch_size
    model.facts = {
        "recipe": recipe.name,
        "samples": samples,
        "head_samples": int(curve[-1]["samples"]) - samples,
        "emphasis": emphasis is not None,
        "precision": phases.precision,
        "off_grid": dataset.off_grid,
    }
    return model, curve
