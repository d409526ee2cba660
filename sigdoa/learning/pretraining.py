"""Training the network inside `auto` on fresh scenes of every kind."""

import math
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from sigdoa.estimators.auto.network import BEAMS, BINS, BLOCKS, SHARED, WIDTH, features, logits
from sigdoa.learning.hardware import best_device
from sigdoa.learning.labels import sigmoid_sum
from sigdoa.learning.training.loop import Job, resolve_precision, train
from sigdoa.learning.training.optimisers import Updater
from sigdoa.model.points import uniform_line
from sigdoa.model.simulation import (
    complex_normal,
    draw_covariance,
    draw_gains,
    exact_covariance,
    from_first_sensor,
)
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint
from sigdoa.support.settings import Seed, Settings

_VALIDATION_GROUPS = 40


class Population(Settings):
    """The scenes that the network learns, which are therefore its prior."""

    sensors: list[PositiveInt] = Field(min_length=1)  # each list is drawn from uniformly
    sources: list[PositiveInt] = Field(min_length=1)
    power_spread_db: list[float] = Field(min_length=1)  # standard deviation among a scene's sources
    max_snapshots: PositiveInt
    min_visibility: PositiveFloat  # visibility = sensors x SNR x sqrt(snapshots)
    max_visibility: PositiveFloat
    close_share: float = Field(ge=0, le=1)  # of sources, placed near the one before
    min_separation: PositiveFloat  # beamwidths of 2 pi / sensors
    max_separation: PositiveFloat
    correlated_share: float = Field(ge=0, le=1)
    imperfect_share: float = Field(ge=0, le=1)
    max_gain_error_db: PositiveFloat
    max_phase_error_deg: PositiveFloat


class Pretrain(Settings):
    steps: PositiveInt
    groups: PositiveInt  # per step; a group shares its sensors, sources and snapshots
    group_size: PositiveInt
    learning_rate: PositiveFloat
    w: PositiveFloat  # of the sigmoid label, in output bins
    seed: Seed
    population: Population


class SectorNet(nn.Module):
    """The weights that `logits` takes, under the names that it knows them by."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(BEAMS**2 + 4, WIDTH)
        self.encoder = nn.ModuleList(
            nn.ModuleDict(
                {
                    "norm": nn.LayerNorm(WIDTH),
                    "widen": nn.Linear(WIDTH + 3 * SHARED, 2 * WIDTH),
                    "narrow": nn.Linear(2 * WIDTH, WIDTH),
                }
            )
            for _ in range(BLOCKS)
        )
        self.output = nn.Linear(WIDTH, BINS)

    def forward(self, views: Tensor) -> Tensor:
        return logits(dict(self.named_parameters()), views, torch)


def label_increments(turns: Tensor, sensors: int, w: float) -> Tensor:
    """The rise of equation 5 across each bin of the circle: [B, K] -> [B, G]. `w` is in bins."""
    bins = 2 * sensors * BINS
    position = turns.unsqueeze(-1) * bins
    offset = (torch.arange(bins, device=turns.device) - position + bins / 2) % bins - bins / 2
    edges = offset.new_tensor([-0.5, 0.5])
    near = offset.abs() < 16 * w + 1
    increments = torch.zeros_like(offset)
    increments[near] = sigmoid_sum(edges, -offset[near].unsqueeze(-1), w).diff()[:, 0]
    return increments.mean(1)


def draw_group(
    population: Population, size: int, rng: np.random.Generator
) -> tuple[Batch, Batch, int]:
    """Sample covariances [B, M, M], their sources' turns of phase per sensor [B, K], and N."""

    def log_uniform(low: float, high: float, *shape: int) -> Batch:
        return np.exp(rng.uniform(math.log(low), math.log(high), shape))

    def chance(share: float, *shape: int) -> Batch:
        return rng.random(shape) < share

    sensors = int(rng.choice(population.sensors))
    sources = min(int(rng.choice(population.sources)), max(1, 2 * sensors // 3))
    snapshots = int(log_uniform(1, population.max_snapshots, 1)[0])

    close = log_uniform(population.min_separation, population.max_separation, size, sources)
    anywhere = rng.random((size, sources))
    gaps = np.where(chance(population.close_share, size, sources), close / sensors, anywhere)
    turns = gaps.cumsum(-1) + rng.random((size, 1))

    visibility = log_uniform(population.min_visibility, population.max_visibility, size, 1)
    spread_db = rng.choice(population.power_spread_db, (size, 1)) * rng.normal(size=turns.shape)
    power = visibility / (sensors * math.sqrt(snapshots)) * 10 ** (spread_db / 10)
    correlation = np.minimum(rng.uniform(0, 1.2, (size, 1, 1)), 1)
    correlation = correlation * chance(population.correlated_share, size, 1, 1)
    amplitude = (np.sqrt(power) * np.sign(complex_normal((size, sources), rng)))[..., None]
    coefficients = correlation + (1 - correlation) * np.eye(sources)

    errors = (population.max_gain_error_db, population.max_phase_error_deg)
    severity = rng.random((size, 1)) * chance(population.imperfect_share, size, 1)
    gains = draw_gains((size, sensors), *errors, rng) ** severity
    steering = uniform_line(sensors, 1.0).response(turns[..., None])
    powers = amplitude * coefficients * adjoint(amplitude)
    exact = exact_covariance(gains[..., None] * from_first_sensor(steering), powers)
    return draw_covariance(exact, snapshots, rng), turns, snapshots


def pretrain(settings: Pretrain, checkpoint: Path) -> tuple[SectorNet, list[dict[str, float]]]:
    device = best_device()
    torch.manual_seed(settings.seed)
    network = SectorNet().to(device)

    def mean_loss(groups: int, *stream: int) -> Tensor:
        rng = np.random.default_rng([settings.seed, *stream])
        losses = []
        for _ in range(groups):
            covariance, turns, snapshots = draw_group(settings.population, settings.group_size, rng)
            values, vectors = np.linalg.eigh(covariance)
            views = torch.from_numpy(features(values, vectors, snapshots, turns.shape[-1]))
            truth = torch.from_numpy(turns).float().to(device)
            target = label_increments(truth, values.shape[-1], settings.w)
            losses.append(functional.cross_entropy(network(views.to(device)), target))
        return torch.stack(losses).mean()

    hidden: list[Tensor] = [weight for weight in network.encoder.parameters() if weight.ndim == 2]
    job = Job(
        name="auto",
        updater=Updater(
            list(network.parameters()),
            hidden,
            "muon",
            settings.learning_rate,
            settings.steps,
            resolve_precision("auto", device),
        ),
        training_loss=lambda step: mean_loss(settings.groups, step, *b"training"),
        validation_loss=lambda: mean_loss(_VALIDATION_GROUPS, *b"validation"),
        batch_size=settings.groups * settings.group_size,
        validation_interval=math.ceil(settings.steps / 20),
        precision="float32",
    )
    return network, train(network, [lambda: job], checkpoint)
