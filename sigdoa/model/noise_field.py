"""The ways in which noise is correlated between sensors."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sigdoa.model.layout import gaps
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch

# Crosstalk falls geometrically with distance. Sums of these rates match any rate up to the last.
_DECAYS = (0.15, 0.45, 0.7, 0.85)
_NEGLIGIBLE = 1e-9


class FieldBasis(NamedTuple):
    """Hermitian matrices with a zero diagonal, whose weighted sums are the correlations."""

    shapes: Batch  # [F, M, M]
    crosstalk: int  # how many of the first are the receivers' own noise, which grows with its level


@lru_cache(maxsize=8)
def field_basis(manifold: Manifold) -> FieldBasis:
    """Noise from all around with the angular spectrum 1 + c · u has the coherence

        j0(2π |d|) + j (c · d / |d|) j1(2π |d|)

    over a baseline d (Cox, 1973), where j0 and j1 are spherical Bessel functions. Crosstalk has
    the same two shapes, with decays in their place.
    """
    sensors = manifold.sensors
    if sensors < 3:  # one baseline cannot tell a field from a source
        return FieldBasis(np.zeros((0, sensors, sensors), complex), 0)
    if (baselines := manifold.baselines) is None:  # then only the coherence itself is known
        return FieldBasis(
            _distinct(manifold.diffuse_coherence()[np.newaxis] * (1 - np.eye(sensors))), 0
        )
    distance = gaps(baselines[:, 0])
    decays = [(1 - decay) ** 0.5 * decay ** (distance / distance.min() - 1) for decay in _DECAYS]
    distance[np.isinf(distance)] = 1
    ways = 1j * np.moveaxis(baselines, -1, 0) / distance
    x = 2 * np.pi * distance
    j0, j1 = manifold.diffuse_coherence() - np.eye(sensors), (np.sin(x) / x - np.cos(x)) / x
    crosstalk = _distinct(np.array([*decays, *(way * decay for way in ways for decay in decays)]))
    return FieldBasis(
        np.concatenate([crosstalk, _distinct(np.array([j0, *ways * j1]))]), len(crosstalk)
    )


@lru_cache(maxsize=8)
def ambient_step(manifold: Manifold) -> float:
    """The largest ratio of neighbours among the upper half of isotropic noise's eigenvalues."""
    upper = np.linalg.eigvalsh(manifold.diffuse_coherence())[manifold.sensors // 2 :].clip(1e-12)
    return float((upper[1:] / upper[:-1]).max(initial=1))


def _distinct(shapes: Batch) -> Batch:
    """Merge those that the array cannot tell apart, which keeps the prior on their sum."""
    _, sizes, axes = np.linalg.svd(
        shapes.reshape(len(shapes), -1).astype(complex).view(float), False
    )
    kept = (sizes[:, np.newaxis] * axes)[sizes > max(1e-3 * sizes[0], _NEGLIGIBLE)]
    return np.ascontiguousarray(kept).view(complex).reshape(-1, *shapes.shape[1:])
