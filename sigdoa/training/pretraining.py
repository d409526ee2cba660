"""Training the sector network on fresh scenes of every kind."""

import math
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from sigdoa.hardware import best_device
from sigdoa.model.array import steering
from sigdoa.model.simulation import array_covariance, complex_normal, draw_covariance, draw_gains
from sigdoa.networks.sector_net import SectorNet, features, label_increments
from sigdoa.settings import Settings
from sigdoa.training.loop import Job, train
from sigdoa.training.optimisers import Updater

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
    seed: NonNegativeInt
    population: Population


def draw_group(
    population: Population, size: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor, int]:
    """Sample covariances [B, M, M], their sources' omega [B, K], and the snapshots."""

    def log_uniform(low: float, high: float, *shape: int) -> Tensor:
        return torch.from_numpy(rng.uniform(math.log(low), math.log(high), shape)).exp()

    def chance(share: float, *shape: int) -> Tensor:
        return torch.from_numpy(rng.random(shape) < share)

    sensors = int(rng.choice(population.sensors))
    sources = min(int(rng.choice(population.sources)), max(1, 2 * sensors // 3))
    snapshots = int(log_uniform(1, population.max_snapshots, 1))

    close = log_uniform(population.min_separation, population.max_separation, size, sources)
    anywhere = torch.from_numpy(rng.random((size, sources)))
    gaps = torch.where(chance(population.close_share, size, sources), close / sensors, anywhere)
    omega = 2 * math.pi * (gaps.cumsum(-1) + torch.from_numpy(rng.random((size, 1))))

    visibility = log_uniform(population.min_visibility, population.max_visibility, size, 1)
    spread_db = rng.choice(population.power_spread_db, (size, 1)) * rng.normal(size=omega.shape)
    power = visibility / (sensors * math.sqrt(snapshots)) * torch.from_numpy(10 ** (spread_db / 10))
    correlation = torch.from_numpy(rng.uniform(0, 1.2, (size, 1, 1))).clamp(max=1)
    correlation = correlation * chance(population.correlated_share, size, 1, 1)
    amplitude = (power.sqrt() * complex_normal((size, sources), rng).sgn()).unsqueeze(-1)
    coefficients = correlation + (1 - correlation) * torch.eye(sources)

    errors = (population.max_gain_error_db, population.max_phase_error_deg)
    severity = torch.from_numpy(rng.random((size, 1))) * chance(population.imperfect_share, size, 1)
    gains = (draw_gains((size, sensors), *errors, rng).log() * severity).exp()
    response = gains.unsqueeze(-1) * steering(omega, sensors)
    exact = array_covariance(response, amplitude * coefficients * amplitude.mH)
    return draw_covariance(exact, snapshots, rng), omega, snapshots


def pretrain(settings: Pretrain, checkpoint: Path) -> tuple[SectorNet, list[dict[str, float]]]:
    device = best_device()
    torch.manual_seed(settings.seed)
    network = SectorNet().to(device)

    def mean_loss(groups: int, *stream: int) -> Tensor:
        rng = np.random.default_rng([settings.seed, *stream])
        losses = []
        for _ in range(groups):
            covariance, omega, snapshots = draw_group(settings.population, settings.group_size, rng)
            values, vectors = torch.linalg.eigh(covariance.to(device))
            logits = network(features(values, vectors, snapshots, omega.shape[-1]))
            target = label_increments(omega.float().to(device), values.shape[-1], settings.w)
            losses.append(functional.cross_entropy(logits, target))
        return torch.stack(losses).mean()

    job = Job(
        name="auto",
        network=network,
        updater=Updater(network, "muon", settings.learning_rate, settings.steps),
        training_loss=lambda step: mean_loss(settings.groups, step, *b"training"),
        validation_losses=lambda: [mean_loss(_VALIDATION_GROUPS, *b"validation")],
        batch_size=settings.groups * settings.group_size,
        validation_interval=math.ceil(settings.steps / 20),
        precision="float32",
    )
    return network, train(job, checkpoint)
