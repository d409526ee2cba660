"""Stochastic Cramér-Rao bounds."""

import numpy as np

from sigdoa.model.concentrated import ConcentratedLikelihood
from sigdoa.model.directions import Directions, Line, Plane, Spatial, unit_vectors
from sigdoa.model.likelihood import Linearisation, Model
from sigdoa.model.manifold import Manifold
from sigdoa.model.near_field import Near, NearField
from sigdoa.model.simulation import exact_covariance, source_covariance
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import diagonal, inverse

MODELS = ("general", "uncorrelated", "equal_power")
_CHUNK_ENTRIES = 2**18
_UNBOUNDED = 1e9  # degrees, from which a bound is only the rounding of infinity


def own_blocks(matrices: Batch, sources: int, dimensions: int) -> Batch:
    """Each source's part of matrices whose first rows are the directions: [B, K, D, D]."""
    rows = np.arange(sources * dimensions).reshape(sources, dimensions, 1)
    return matrices[:, rows, rows.swapaxes(1, 2)]


def cramer_rao(
    manifold: Manifold,
    directions: Batch,
    snr_db: Batch,
    snapshots: int,
    correlation: float,
    model: str,
) -> Batch:
    """The least standard deviation of an unbiased estimate of each of `manifold.space.degrees`.

    [B, K, C] -> [B, K, 1 or 2] degrees, and then the range in the near field. `model` is what is
    known of the sources' covariance.
    """
    if model not in MODELS:
        raise InputError(f"model must be one of {', '.join(MODELS)}, not {model!r}")
    if model != "general" and correlation:
        raise InputError(f"the {model} bound needs correlation 0, not {correlation:g}")
    if model == "equal_power" and (snr_db != snr_db[:, :1]).any():
        raise InputError("the equal_power bound needs the same snr_db for every source")
    sources, blocks = snr_db.shape[-1], []
    if model == "general" and sources >= manifold.sensors:
        raise InputError(
            f'{sources} sources on {manifold.sensors} sensors need model="uncorrelated"'
        )
    entries = manifold.sensors * max(manifold.sensors, sources**2)
    for part in chunks(len(snr_db), entries, _CHUNK_ENTRIES):
        information = _information(manifold, directions[part], snr_db[part], correlation, model)
        blocks.append(
            own_blocks(inverse(snapshots * information), sources, manifold.space.dimensions)
        )
    space, covariance = manifold.space, np.concatenate(blocks)
    far = space.far if isinstance(space, Near) else space
    slopes = np.rad2deg(_angle_slopes(far, directions[..., : far.coordinates]))
    own = covariance[..., : far.dimensions, : far.dimensions]
    variance = diagonal(slopes @ own @ slopes.mT)[..., : 1 + far.has_elevation]
    if isinstance(manifold, NearField):  # r = scale / s
        of_range = covariance[..., -1, -1:] * (manifold.scale / directions[..., -1:] ** 2) ** 2
        variance = np.concatenate([variance, of_range], axis=-1)
    bound = np.sqrt(np.abs(variance))
    return np.where((variance >= 0) & (bound < _UNBOUNDED), bound, np.inf)


def _information(
    manifold: Manifold, directions: Batch, snr_db: Batch, correlation: float, known: str
) -> Batch:
    if known == "general":
        sources = source_covariance(snr_db, correlation)
        exact = exact_covariance(_referred(manifold.response(directions)), sources)
        return ConcentratedLikelihood.at(manifold, exact, directions).information()
    model = Model(manifold, snr_db.shape[-1])
    parameters = model.parameters(directions, 10 ** (snr_db / 10), np.ones((len(snr_db), 1)))
    information = Linearisation.at(model, parameters).information()
    if known == "uncorrelated":
        return information
    first = model.powers.start
    tie = np.eye(first + 2)[[*range(first), *[first] * model.sources, first + 1]]
    return tie.T @ information @ tie


def _referred(steering: Batch) -> Batch:
    """With zero phase at the first sensor, even if that is in a null."""
    return steering * np.exp(-1j * np.angle(steering[..., :1, :]))


def _angle_slopes(space: Directions, directions: Batch) -> Batch:
    """Radians of each angle for a unit step along each tangent: [B, K, 1 or 2, D]."""
    height = np.sqrt(np.maximum(1 - (directions**2).sum(-1), 1e-40))[..., np.newaxis, np.newaxis]
    if isinstance(space, Line):
        return 1 / height
    assert isinstance(space, Spatial)
    moves = space.tangents(directions)
    if isinstance(space, Plane):  # u = w · axes + √(1 - |w|²) front
        moves = space.axes.T - space.front[:, None] * directions[..., None, :] / height
    azimuth, elevation = np.moveaxis(space.degrees(directions), -1, 0)
    east = unit_vectors(azimuth + 90, 0.0) / np.cos(np.deg2rad(elevation))[..., np.newaxis]
    return np.stack([east, unit_vectors(azimuth, elevation + 90)], axis=-2) @ moves
