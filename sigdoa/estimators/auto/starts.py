"""First guesses: directions from the data alone, then the other parameters from directions."""

import math

import numpy as np

from sigdoa.estimators.auto import network
from sigdoa.estimators.ml import with_one_more
from sigdoa.estimators.problem import Problem
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.estimators.subspace import esprit, on_uniform_line
from sigdoa.model.coarray import uniform_run
from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.likelihood import Model
from sigdoa.support.batches import Batch, pick
from sigdoa.support.linalg import adjoint, cholesky, diagonal, solve, squared
from sigdoa.support.peaks import crossings

# ESPRIT is sharper than the network once the weakest source's eigenvalue stands this many
# noise spreads above the next.
_ESPRIT_CONTRAST = 10
_NETWORK_SOURCES = 8  # the most that it was trained on


def first_directions(problem: Problem, sources: int) -> Batch:
    """[B, K, C] in view, from the eigenvectors."""
    manifold, sensors = problem.manifold, problem.sensors
    if not sources:
        return problem.no_directions()
    if manifold.spacing:
        ratio = problem.values[:, -sources] / problem.values[:, -sources - 1]
        faint = ratio < 1 + _ESPRIT_CONTRAST * math.sqrt(sensors / problem.snapshots)
        faint = (faint | (sources >= problem.snapshots)) & (2 * sources <= sensors)
        directions = esprit(problem, sources)
        if sources <= _NETWORK_SOURCES and faint.any():
            directions[faint] = network_directions(problem.select(np.flatnonzero(faint)), sources)
        return manifold.space.confined(directions)
    if sources >= sensors - 1 and uniform_run(manifold) > sources:
        return manifold.space.confined(esprit(on_uniform_line(problem, sources, "auto"), sources))
    peaks = SPECTRA["music" if sources < sensors else "mvdr"](problem, sources)
    if np.isnan(peaks[:, 0]).any():  # a level spectrum
        [level] = with_one_more(problem, problem.no_directions())
        peaks[:, :1] = np.where(np.isnan(peaks[:, :1]), level, peaks[:, :1])
    # Where peaks have merged, the missing ones start beside the first.
    steps = np.outer(np.arange(sources), np.ones(manifold.space.dimensions)) * (
        manifold.beamwidth / 20
    )
    return np.where(np.isnan(peaks), manifold.space.moved(peaks[:, [0] * sources], steps), peaks)


def network_directions(problem: Problem, sources: int) -> Batch:
    """Where the predicted sigmoid label crosses (k - 1/2) / K, on a uniform line."""
    line, spacing = problem.space, problem.manifold.spacing
    assert spacing
    views = network.features(problem.values, problem.vectors, problem.snapshots, sources)
    logits = network.logits(network.shipped_weights(), views)
    bins = logits.shape[-1]
    step = 1 / (bins * spacing)
    points = step * np.arange(bins)[:, np.newaxis]
    logits[:, line.distance(points, line.confined(points)) > step / 2] = -np.inf
    increments = np.exp(logits - logits.max(-1, keepdims=True))
    # A circle has no first bin, so the label starts in the middle of the emptiest stretch.
    mass = increments.reshape(len(logits), -1, network.BINS).sum(-1)
    first = network.BINS * (mass + np.roll(mass, 1, -1)).argmin(-1, keepdims=True)
    label = pick(increments, (first + np.arange(bins)) % bins).cumsum(-1, float)
    return step * (first + 0.5 + crossings(label / label[:, -1:], sources))[..., np.newaxis]


def first_parameters(problem: Problem, model: Model, directions: Batch) -> Batch:
    """The noise from the least eigenvalues, and the sources' covariance by least squares."""
    sensors, sources = problem.sensors, model.sources
    if model.correlated:
        return _correlated_parameters(problem, model, directions)
    steering = problem.manifold.response(directions)
    gram = adjoint(steering) @ steering / sensors
    beams = adjoint(steering) @ problem.covariance @ steering / sensors
    identity = np.eye(sources)
    if sources >= sensors:
        noise = problem.values[:, :1] / 2
    elif model.imperfect and problem.snapshots > sources:
        noise = problem.values[:, : sensors - sources].mean(-1, keepdims=True)
    else:
        explained = diagonal(solve(gram + 1e-9 * identity, beams)).sum(-1, keepdims=True)
        left = problem.values.sum(-1, keepdims=True) - explained
        noise = np.maximum(left / (sensors - sources), 1e-12)
    # A ridge shares the power evenly within a very close pair.
    overlap = squared(gram)
    ridge = 3e-3 * (identity * (overlap**8).sum(-1, keepdims=True) - overlap**8) + 1e-9 * identity
    excess = solve(overlap + ridge, (diagonal(beams) - noise)[..., np.newaxis])[..., 0]
    # A strong source's errors can hide a weak one from least squares, but not its eigenvalue.
    floor = np.maximum(problem.values[:, [-min(sources, sensors)]] - noise, 0.03 * noise)
    return model.parameters(directions, np.maximum(excess, floor) / sensors, noise)


def _correlated_parameters(problem: Problem, model: Model, directions: Batch) -> Batch:
    """The maximum-likelihood source covariance, factored with the strongest source first."""
    fit = ConcentratedLikelihood.at(problem.manifold, problem.covariance, directions)
    sources = fit.source_covariance()
    order = np.argsort(-diagonal(sources))
    sources = pick(pick(sources, order).swapaxes(1, 2), order).swapaxes(1, 2)
    noise = fit.noise
    if problem.snapshots > model.sources:
        noise = problem.values[:, : -model.sources].mean(-1, keepdims=True)
    diagonal(sources)[...] += 1e-12 * diagonal(sources) + 0.01 * noise / problem.sensors
    factor = cholesky(sources)
    parameters = model.parameters(pick(directions, order), diagonal(factor) ** 2, noise)
    mixing = factor[:, *model.pairs] / diagonal(factor)[:, model.pairs[1]]
    parameters[:, model.mixing] = np.ascontiguousarray(mixing).view(np.float64)
    return parameters
