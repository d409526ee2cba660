"""Drawing the angles of sources inside a view. Each gives [B, K] degrees, ascending."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

View = tuple[float, float]


def place_sources(gaps: Batch, fov: View, rng: np.random.Generator) -> Batch:
    """Each group has its `gaps` [B, K - 1], and lies anywhere."""
    offsets = np.pad(gaps.cumsum(-1), [(0, 0), (1, 0)])
    return fov[0] + (fov[1] - fov[0] - offsets[:, -1:]) * rng.random((len(gaps), 1)) + offsets


def scatter_sources(
    trials: int, sources: int, least_gap: float, fov: View, rng: np.random.Generator
) -> Batch:
    """Independent uniform angles, given that no two are closer than `least_gap`.

    With the least gaps cut out, such angles are uniform in what remains, so none is rejected.
    """
    gaps = least_gap * np.arange(sources)
    return np.sort(rng.uniform(fov[0], fov[1] - gaps[-1], (trials, sources))) + gaps


def placed_by(
    function: Callable[..., Any], trials: int, sources: int, fov: View, rng: np.random.Generator
) -> Batch:
    """By a user's function."""
    angles = np.asarray(function(trials, sources, fov, rng), float)
    if angles.shape != (trials, sources) or not ((fov[0] <= angles) & (angles <= fov[1])).all():
        raise InputError(f"{function.__name__} must return [trials, {sources}] angles within fov")
    return np.sort(angles)
