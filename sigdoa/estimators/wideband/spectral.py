"""Classical wideband methods, which sum a spectrum over the bins' covariances [F, M, M]."""

from collections.abc import Callable, Iterable
from itertools import islice, product

import numpy as np

from sigdoa.estimators.wideband.search import Search
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import adjoint, diagonal, squared

_CHUNK_ENTRIES = 2**17

Spectrum = Callable[[Batch], Batch]  # directions [G, C] -> [G]
Algorithm = Callable[[Search, Iterable[Batch], int], Spectrum]  # from spectra and a count


def _covariances(blocks: Iterable[Batch]) -> Batch:
    return np.sum([z @ adjoint(z) for z in (b[..., 1:-1].transpose(2, 0, 1) for b in blocks)], 0)


def _steered_power(search: Search, covariances: Batch) -> Spectrum:
    def spectrum(directions: Batch) -> Batch:
        power = np.zeros(len(directions))
        for part in chunks(len(directions), covariances[..., 0].size, _CHUNK_ENTRIES):
            waves = search.manifold.response(directions[part], search.frequencies)
            power[part] = (waves.conj() * (covariances @ waves)).real.sum((0, 1))
        return power

    return spectrum


def steered_power(search: Search, blocks: Iterable[Batch]) -> Spectrum:
    """Bartlett's spectrum, with every frequency at one level."""
    covariances = _covariances(blocks)
    totals = diagonal(covariances).sum(1)[:, np.newaxis, np.newaxis]
    return _steered_power(search, covariances / (totals + 1e-30))


def srp_phat(search: Search, blocks: Iterable[Batch], sources: int) -> Spectrum:
    """The steered power of the phases alone (DiBiase, 2000)."""
    return _steered_power(search, _covariances(map(np.sign, blocks)))


def music(search: Search, blocks: Iterable[Batch], sources: int) -> Spectrum:
    """The sum of each bin's 1 / |E_nᴴ a|², scaled to its peak (Salvati et al., 2014)."""
    sensors = search.manifold.sensors
    if sources >= sensors:
        raise InputError(f"music finds at most {sensors - 1} sources here; use auto")
    noise = adjoint(np.linalg.eigh(_covariances(blocks)).eigenvectors[..., :-sources])
    least = squared(noise @ search.table).sum(1).min(1, keepdims=True) + 1e-9

    def spectrum(directions: Batch) -> Batch:
        nulls = squared(noise @ search.manifold.response(directions, search.frequencies)).sum(1)
        return (2 * least / (nulls + least)).sum(0)

    return spectrum


def spectral_peaks(search: Search, spectrum: Spectrum, count: int) -> Batch:
    """The highest local maxima of the search, each freed from its points: [at most count, C]."""
    manifold, points, values = search.manifold, search.points, spectrum(search.points)

    def is_top(place: int) -> bool:
        near = manifold.space.distance(points[place], points) < 1.6 * search.step
        return bool(values[place] >= values[near].max())

    peaks = points[list(islice(filter(is_top, np.argsort(-values)), count))]
    offsets = np.array(list(product((0, -1, 1), repeat=manifold.space.dimensions)))
    for reach in search.step * 0.5 ** np.arange(1, 9):
        moves = np.tile(reach * offsets, (len(peaks), 1))
        around = manifold.space.confined(manifold.space.moved(peaks.repeat(len(offsets), 0), moves))
        best = spectrum(around).reshape(len(peaks), -1).argmax(1)
        peaks = around[len(offsets) * np.arange(len(peaks)) + best]
    return peaks
