"""Classical wideband methods, which sum a spectrum over the bins' covariances [F, M, M]."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.model.linalg import adjoint, squared
from sigdoa.wideband.spectra import Manifold

Spectrum = Callable[[Batch], Batch]  # directions [G, C] -> [G]


def _covariances(blocks: Iterable[Batch]) -> Batch:
    return np.sum([z @ adjoint(z) for z in (b[..., 1:-1].transpose(2, 0, 1) for b in blocks)], 0)


def steered_power(manifold: Manifold, covariances: Batch) -> Spectrum:
    def spectrum(directions: Batch) -> Batch:
        power = np.zeros(len(directions))
        for scale, covariance in zip(manifold.scales[:, np.newaxis], covariances, strict=True):
            [waves] = manifold.steering(directions, scale)
            power += (waves.conj() * (covariance @ waves)).real.sum(0)
        return power

    return spectrum


def srp_phat(manifold: Manifold, blocks: Iterable[Batch], sources: int) -> Spectrum:
    """The steered power of the phases alone (DiBiase, 2000)."""
    return steered_power(manifold, _covariances(map(np.sign, blocks)))


def music(manifold: Manifold, blocks: Iterable[Batch], sources: int) -> Spectrum:
    """The sum of each bin's 1 / |E_nᴴ a|², scaled to its peak (Salvati et al., 2014)."""
    sensors = manifold.geometry.sensors
    if sources >= sensors:
        raise InputError(f"music finds at most {sensors - 1} sources here; use auto")
    noise = adjoint(np.linalg.eigh(_covariances(blocks)).eigenvectors[..., :-sources])
    least = squared(noise @ manifold.table).sum(1).min(1, keepdims=True) + 1e-9

    def spectrum(directions: Batch) -> Batch:
        nulls = squared(noise @ manifold.steering(directions, manifold.scales)).sum(1)
        return (2 * least / (nulls + least)).sum(0)

    return spectrum


BASELINES = {"srp_phat": srp_phat, "music": music}


def spectral_peaks(manifold: Manifold, spectrum: Spectrum, count: int) -> Batch:
    """The highest local maxima of the search, each freed from its points: [at most count, C]."""
    geometry, points, values = manifold.geometry, manifold.points, spectrum(manifold.points)
    near = geometry.distance(points[:, np.newaxis], points) < 1.6 * manifold.step
    tops = np.flatnonzero(values >= np.where(near, values, -np.inf).max(1))
    peaks = points[tops[np.argsort(-values[tops])[:count]]]
    offsets = np.array(list(product((0, -1, 1), repeat=geometry.dimensions)))
    for reach in manifold.step * 0.5 ** np.arange(1, 9):
        moves = np.tile(reach * offsets, (len(peaks), 1))
        around = geometry.confined(geometry.moved(peaks.repeat(len(offsets), 0), moves))
        best = spectrum(around).reshape(len(peaks), -1).argmax(1)
        peaks = around[len(offsets) * np.arange(len(peaks)) + best]
    return peaks
