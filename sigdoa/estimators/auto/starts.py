"""First guesses: directions from the network or ESPRIT, then the other parameters from them."""

import math
from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from sigdoa.estimators.problem import Problem
from sigdoa.estimators.subspace import esprit
from sigdoa.model.concentrated import Concentrated
from sigdoa.model.covariance import diagonal
from sigdoa.model.likelihood import Layout, centred_steering, source_pairs
from sigdoa.networks.sector_net import ARCHITECTURE, BINS, SectorNet, features
from sigdoa.networks.weights import load_weights
from sigdoa.readouts import crossings

WEIGHTS = Path(__file__).parents[2] / "weights" / "auto.safetensors"

# ESPRIT is sharper than the network once the weakest source's eigenvalue stands this many
# noise spreads above the next.
_ESPRIT_CONTRAST = 30


@cache
def _network(device: torch.device) -> SectorNet:
    with torch.random.fork_rng([]):  # initialising layers must not disturb the caller's seed
        network = SectorNet()
    network.load_state_dict(load_weights(WEIGHTS, ARCHITECTURE)[0])
    return network.requires_grad_(False).to(device, torch.float32)


def network_directions(problem: Problem, sources: int) -> Tensor:
    """Where the predicted sigmoid label crosses (k - 1/2) / K."""
    views = features(problem.values, problem.vectors, problem.snapshots, sources)
    increments = problem.band.mask(_network(views.device)(views), -torch.inf).softmax(-1)
    # A circle has no first bin, so the label starts in the middle of the emptiest stretch.
    mass = increments.unflatten(-1, (-1, BINS)).sum(-1)
    first = BINS * (mass + mass.roll(1, -1)).argmin(-1, keepdim=True)
    bins = increments.shape[-1]
    label = increments.gather(-1, (first + torch.arange(bins, device=mass.device)) % bins).cumsum(
        -1
    )
    return (first + 0.5 + crossings(label.double(), sources)) * (2 * math.pi / bins)


def first_directions(problem: Problem, sources: int) -> Tensor:
    ratio = problem.values[:, -sources] / problem.values[:, -sources - 1]
    clear = ratio > 1 + _ESPRIT_CONTRAST * math.sqrt(problem.sensors / problem.snapshots)
    if sources >= problem.snapshots or not clear.any():
        return network_directions(problem, sources)
    omega = esprit(problem, sources)
    if not clear.all():
        omega[~clear] = network_directions(problem.select(~clear), sources)
    return omega


def uncorrelated_start(layout: Layout, covariance: Tensor, omega: Tensor) -> Tensor:
    """Least-squares powers, with a ridge that shares power evenly within a very close pair."""
    sensors, sources = layout.sensors, layout.sources
    response, _ = centred_steering(omega, sensors)
    gram = (response.mH @ response).real / sensors
    beams = (response.mH @ covariance @ response).real / sensors
    ridge = torch.eye(sources, dtype=gram.dtype, device=gram.device)
    total = diagonal(covariance).sum(-1, keepdim=True)
    explained = diagonal(torch.linalg.solve(gram + 1e-9 * ridge, beams)).sum(-1, keepdim=True)
    noise = ((total - explained) / (sensors - sources)).maximum(1e-12 * total)
    overlap = gram * gram
    laplacian = torch.diag_embed(overlap.pow(8).sum(-1)) - overlap.pow(8)
    excess = torch.linalg.solve(overlap + 3e-3 * laplacian + 1e-9 * ridge, diagonal(beams) - noise)
    power = excess.maximum(0.03 * noise) / sensors
    errors = omega[:, :0]
    if layout.imperfect:  # start from each sensor's phase error, which scoring may not reach
        phase = torch.linalg.vecdot(response * power.unsqueeze(1), covariance @ response).angle()
        errors = functional.pad(phase, (sensors, sensors))
    return torch.cat([omega, power.log(), errors, noise.log()], dim=-1)


def correlated_start(layout: Layout, covariance: Tensor, omega: Tensor) -> Tensor:
    """The maximum-likelihood source covariance, factored with the strongest source first."""
    powers = diagonal(Concentrated.at(covariance, omega).source_covariance())
    omega = omega.gather(-1, powers.argsort(descending=True))
    fit = Concentrated.at(covariance, omega)
    sources = fit.source_covariance()
    diagonal(sources).mul_(1 + 1e-9).add_(0.01 * fit.noise / layout.sensors)
    factor = torch.linalg.cholesky_ex(sources).L
    amplitude = diagonal(factor)
    later, earlier = source_pairs(layout.sources, omega.device)
    mixing = factor[:, later, earlier] / amplitude[:, earlier]
    errors = omega.new_zeros((len(omega), layout.errors.stop - layout.errors.start))
    parts = [omega, 2 * amplitude.log(), mixing.real, mixing.imag, errors, fit.noise.log()]
    return torch.cat(parts, dim=-1).nan_to_num(0, 0, 0)
