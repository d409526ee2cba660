"""The shipped network, which gives `auto` its first directions on a uniform line of any length.

Such a line sees the same picture wherever the sources lie in spatial frequency, so one small
network looks at each of 2 M sectors in turn. It predicts the increments of the sigmoid label:
where the K sources probably are. Shapes: B batch, M sensors, S = 2 M sectors.
"""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint

ARCHITECTURE = "sector_net"
WEIGHTS = Path(__file__).parents[2] / "weights" / "auto.safetensors"
BINS = 16  # per sector; bin g of all G = BINS S lies at the spatial frequency 2π g / G
BEAMS = 5  # orthogonal beams, two sectors apart, that a sector looks through
BLOCKS = 3
WIDTH = 64
SHARED = 16  # channels passed to each neighbour, and to all sectors


@cache
def shipped_weights() -> dict[str, Batch]:
    from sigdoa.support.weight_files import load_weights

    return load_weights(WEIGHTS)[0]


@cache
def _beams(sensors: int) -> tuple[Batch, Batch]:
    """Weights [beams, M] around the circle, and each sector's beams among them, [S, BEAMS]."""
    centres = np.arange(1 - BEAMS, 2 * sensors + BEAMS - 1) * (math.pi / sensors)
    weights = np.exp(1j * np.outer(centres, np.arange(sensors) - (sensors - 1) / 2))
    return weights.astype(np.complex64), np.arange(2 * sensors)[:, None] + 2 * np.arange(BEAMS)


def features(values: Batch, vectors: Batch, snapshots: int, sources: int) -> Batch:
    """From ascending eigenvalues [B, M] and eigenvectors [B, M, M] to [B, S, BEAMS² + 4].

    Eigenvalues are measured from the noise in units of the noise's own spread, and compressed.
    That removes the input's scale, and most of its dependence on M and the snapshots.
    """
    batch, sensors = values.shape
    noise = np.maximum(values[:, :-sources].mean(-1, keepdims=True), 1e-6 * values[:, -1:])
    contrast = np.arcsinh((values / noise - 1) * (math.sqrt(snapshots / sensors) / 2))
    weights, seen = _beams(sensors)
    beams = weights @ vectors.astype(np.complex64)
    gram = (beams * (contrast / (2 * sensors)).astype(np.float32)[:, None]) @ adjoint(beams)
    views = np.empty((batch, 2 * sensors, BEAMS**2 + 4), np.float32)
    # The real part is symmetric and the imaginary part antisymmetric, so their sum holds both.
    windows = (gram.real + gram.imag)[:, seen[:, :, None], seen[:, None]]
    views[..., :-4] = windows.reshape(batch, 2 * sensors, -1)
    views[..., -4:] = (
        math.log(snapshots / sensors) / 8,
        4 / sensors,
        1 / sources,
        min(sources, 8) / 8,
    )
    return views


def logits(weights: Mapping[str, Any], views: Any, xp: ModuleType = np) -> Any:
    """[B, S, features] -> [B, G]. `xp` is NumPy to estimate, and PyTorch to train."""

    def linear(name: str, inputs: Any) -> Any:
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ weights[f"{name}.weight"].T
        return (outputs + weights[f"{name}.bias"]).reshape(*inputs.shape[:2], -1)

    sectors = linear("embed", views)
    for block in (f"encoder.{number}" for number in range(BLOCKS)):
        own = sectors - sectors.mean(-1)[..., None]
        own = own / xp.sqrt((own * own).mean(-1) + 1e-5)[..., None]
        own = own * weights[f"{block}.norm.weight"] + weights[f"{block}.norm.bias"]
        to_right, to_left, to_all = (own[..., SHARED * n : SHARED * (n + 1)] for n in range(3))
        strongest = xp.broadcast_to(xp.amax(to_all, 1)[:, None], to_all.shape)
        seen = xp.concatenate(
            [own, xp.roll(to_right, 1, 1), xp.roll(to_left, -1, 1), strongest], -1
        )
        half = linear(f"{block}.widen", seen) * 0.5
        sectors = sectors + linear(f"{block}.narrow", half + half * xp.tanh(half))  # SiLU
    return xp.roll(linear("output", sectors).reshape(len(views), -1), -BINS // 2, 1)
