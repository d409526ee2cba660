"""A smooth response from one that was measured toward some directions, each with any phase.

The phases are first turned so that neighbours agree. The result is then a Gaussian process on the
sphere, whose width and noise predict each entry best from all the others (Rasmussen and Williams,
2006, section 5.4.2). So an exact table is interpolated, and a noisy one is smoothed.
Shapes: G directions, F frequencies, M sensors.
"""

from typing import NamedTuple

import numpy as np

from sigdoa.support.batches import Batch
from sigdoa.support.linalg import squared

_WIDTHS = 7  # tried, from the table's step up to `_WIDEST`
_WIDEST = 1.5  # radians
_NOISES = 10.0 ** np.arange(-14, 0, 1.5)  # shares of the kernel's largest eigenvalue
_PROBED_FREQUENCIES = 8
_LONGEST_EDGE = 3  # times the median, beyond which an edge spans what the table leaves out


class Surface(NamedTuple):
    units: Batch  # [G, 3]
    width: float  # radians
    weights: Batch  # [G, F, M]
    errors: Batch  # [F], of predicting an entry from the others, over how much entries differ

    def at(self, units: Batch, frequencies: Batch | int) -> Batch:
        """[..., 3] -> [..., M], or [..., F, M] for several indices. The scale is arbitrary."""
        weights, cosines = np.ascontiguousarray(self.weights[:, frequencies]), units @ self.units.T
        kernel = np.exp((cosines - cosines.max(-1, keepdims=True)) / self.width**2)
        values = kernel @ weights.reshape(len(weights), -1).view(float)
        return values.view(complex).reshape(*units.shape[:-1], *weights.shape[1:])


def unit_rows(rows: Batch) -> Batch:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-300)


def chained(rows: Batch) -> Batch:
    """[n, ..., M], with each one's phase turned to agree with the one before it."""
    steps = np.angle(np.vecdot(rows[:-1], rows[1:]))
    turns = np.concatenate([np.zeros((1, *steps.shape[1:])), steps.cumsum(0)])
    return rows * np.exp(-1j * turns)[..., np.newaxis]


def along_circle(units: Batch, rows: Batch, turns: Batch | None) -> Surface:
    """For directions in order. If they close the circle, `turns` [G] is each one's share of it."""
    rows = chained(rows)
    if turns is not None:  # what does not come back around the circle is spread along it
        left = np.angle(np.vecdot(rows[-1], rows[0]))
        rows = rows * np.exp(1j * np.outer(turns, left))[..., np.newaxis]
    return _fitted(units, rows, float(np.median(np.linalg.norm(np.diff(units, axis=0), axis=-1))))


def neighbours(units: Batch) -> tuple[Batch, Batch]:
    """The edges [n, 2] of a triangulation on the sphere, and their lengths."""
    from scipy.spatial import ConvexHull  # slow to import

    corners = np.sort(ConvexHull(units, qhull_options="QJ").simplices)
    edges = np.unique(corners[:, [0, 1, 0, 2, 1, 2]].reshape(-1, 2), axis=0)
    lengths = np.linalg.norm(units[edges[:, 0]] - units[edges[:, 1]], axis=-1)
    short = lengths < _LONGEST_EDGE * np.median(lengths)
    return edges[short], lengths[short]


def over_sphere(units: Batch, rows: Batch) -> Surface:
    """The phases are the least eigenvector of the connection Laplacian (Singer, 2011)."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    (edges, lengths), rows, size = neighbours(units), rows.copy(), len(units)
    for own in rows.swapaxes(0, 1):
        overlaps = np.vecdot(own[edges[:, 0]], own[edges[:, 1]])
        links = sparse.csc_array((overlaps * np.abs(overlaps) / lengths, edges.T), (size, size))
        links = links + links.conj().T
        degrees = abs(links).sum(0)
        solve = splu((sparse.diags_array(degrees * (1 + 1e-9) + 1e-12) - links).tocsc()).solve
        phases = own[:, 0].conj() + 1e-3
        for _ in range(12):  # inverse iteration
            phases = unit_rows(solve(phases))
        own *= np.exp(1j * np.angle(phases))[:, np.newaxis]
    return _fitted(units, rows, float(np.median(lengths)))


def _fitted(units: Batch, rows: Batch, step: float) -> Surface:
    probes, cosines = rows[:, :: -max(1, rows.shape[1] // _PROBED_FREQUENCIES)], units @ units.T
    trials = (
        (np.sqrt(_weights(factors, probes)[1]).mean(), width, factors)
        for width in np.geomspace(min(0.7 * step, _WIDEST), _WIDEST, _WIDTHS)
        for factors in [np.linalg.eigh(np.exp((cosines - 1) / width**2))]
    )
    _, width, factors = min(trials, key=lambda trial: trial[0])
    weights, errors = _weights(factors, rows)
    scatter = np.einsum("gfm,gfn->fmn", rows, rows.conj()) / len(rows)
    variety = 1 - squared(scatter).sum((1, 2))
    return Surface(units, float(width), weights, (errors + 1e-12) / np.maximum(variety, 1e-12))


def _weights(factors: tuple[Batch, Batch], rows: Batch) -> tuple[Batch, Batch]:
    """With each frequency's best noise, and the error [F] of leaving one entry out.

    For the weights c = K⁻¹ y, the other entries predict entry i as y_i - c_i / (K⁻¹)_ii.
    """
    values, vectors = factors
    turned = vectors.T @ np.ascontiguousarray(rows).reshape(len(rows), -1).view(float)
    best, least = np.zeros(rows.shape, complex), np.ones(rows.shape[1])
    for noise in _NOISES:
        inverse = 1 / (np.maximum(values, 0) + noise * values[-1])
        weights = (vectors @ (inverse[:, np.newaxis] * turned)).view(complex).reshape(rows.shape)
        predicted = unit_rows(rows - weights / (vectors**2 @ inverse)[:, np.newaxis, np.newaxis])
        errors = np.abs(1 - squared(np.vecdot(predicted, rows))).mean(0)
        better = errors < least
        best[:, better], least[better] = weights[:, better], errors[better]
    return best, least
