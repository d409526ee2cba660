"""A quadratic form a(w)^H X a(w) across the field of view, and its highest peaks."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from sigdoa.batches import Batch, chunks
from sigdoa.model.coarray import coarray
from sigdoa.model.geometry import Geometry, Grid, Line, Plane
from sigdoa.model.linalg import adjoint, eigh
from sigdoa.peaks import highest_peaks

DENSITY = 8  # grid points to a beamwidth, which is enough to see a beam's peak

_TABLE_ENTRIES = 2**22
_CHUNK_ENTRIES = 2**18
_NEWTON_STEPS = 2
_LOBES = 25


def quadratic_form(geometry: Geometry, matrices: Batch, directions: Batch) -> Batch:
    """[B, M, M], [G, C] -> [B, G]."""
    values = np.empty((len(matrices), len(directions)))
    for part in chunks(len(directions), matrices.size // geometry.sensors, 4 * _CHUNK_ENTRIES):
        steering = geometry.steering(directions[part])
        values[:, part] = np.einsum("mg,bmg->bg", steering.conj(), matrices @ steering).real
    return values


@dataclass(frozen=True, eq=False)
class Scanner:
    """a^H X a = c_0 + 2 Re Σ_b c_b exp(j 2π b · w), where c_b sums X over the baseline b."""

    geometry: Geometry
    grid: Grid

    @cached_property
    def points(self) -> Batch:
        return self.grid.points.reshape(-1, self.grid.points.shape[-1])

    @cached_property
    def steering(self) -> Batch:
        """[G, M]."""
        return self.geometry.steering(self.points).T

    def __call__(self, matrices: Batch) -> Batch:
        """[B, M, M] -> [B, G]."""
        baselines = coarray(self.geometry)
        if baselines.lags is not None:
            sums = np.zeros((len(matrices), baselines.lags[-1] + 1), np.complex128)
            sums[:, baselines.lags] = baselines.sums(matrices)
            return np.fft.irfft(sums, self._bins[0], norm="forward").take(self._bins[1], axis=-1)
        if len(baselines.starts) * len(self.points) <= _TABLE_ENTRIES:
            return baselines.sums(matrices).view(np.float64) @ self._table
        return quadratic_form(self.geometry, matrices, self.points)

    def sum_of(self, powers: Batch) -> Batch:
        """Σ_g p_g a_g a_g^H, which is the scan's adjoint: [B, G] -> [B, M, M]."""
        baselines = coarray(self.geometry)
        if len(baselines.starts) * len(self.points) <= _TABLE_ENTRIES:
            means = (powers @ self._table.T).view(np.complex128)
            means[:, 1:] /= 2
            return baselines.spread(means)
        parts = chunks(len(self.points), len(powers) * self.geometry.sensors, 4 * _CHUNK_ENTRIES)
        total = np.zeros((len(powers), *[self.geometry.sensors] * 2), complex)
        for part in parts:
            steering = self.steering[part].T
            total += (steering * powers[:, np.newaxis, part]) @ adjoint(steering)
        return total

    def peaks(self, values: Batch, count: int) -> Batch:
        """[B, G] -> [B, count, C], with NaN where the view has too few."""
        if self._hidden is not None:
            values = np.where(self._hidden, -np.inf, values)
        shaped = values.reshape(-1, *self.grid.points.shape[:-1])
        found = highest_peaks(shaped, count, self.grid.periodic)
        return np.where(found[..., np.newaxis] < 0, np.nan, self.points[found])

    def highest(self, values: Batch) -> Batch:
        """The largest value in view: [B, G] -> [B]."""
        return (values if self._hidden is None else values[:, ~self._hidden]).max(-1)

    @cached_property
    def _bins(self) -> tuple[int, Batch]:
        """The length of the Fourier transform, and its bin for each point."""
        assert isinstance(self.geometry, Line) and self.geometry.lattice
        length = round(1 / (self.geometry.lattice.pitch * self.grid.step))
        return length, np.rint(self.points[:, 0] / self.grid.step).astype(int) % length

    @cached_property
    def _table(self) -> Batch:
        """[2 L, G], for the real and imaginary parts of the sums."""
        phases = 2 * np.pi * coarray(self.geometry).baselines @ self.points.T
        table = 2 * np.stack([np.cos(phases), -np.sin(phases)], axis=1)
        table[0] /= 2
        return table.reshape(-1, len(self.points))

    @cached_property
    def _hidden(self) -> Batch | None:
        """Points out of view, or with an alias that is in view and nearer to broadside."""
        geometry, points, step = self.geometry, self.points, self.grid.step

        def in_view(directions: Batch) -> Batch:
            return geometry.distance(directions, geometry.confined(directions)) < 0.75 * step

        hidden = ~in_view(points)
        if isinstance(geometry, Plane) and not geometry.aliases:
            for alias in points + _grating_lobes(geometry)[:, np.newaxis]:
                nearer = np.hypot(*alias.T) < np.hypot(*points.T) - step
                hidden |= nearer & in_view(alias)
        return hidden if hidden.any() else None


@lru_cache(maxsize=16)
def scanner(geometry: Geometry, density: int = DENSITY) -> Scanner:
    return Scanner(geometry, geometry.grid(density))


def strongest_directions(
    geometry: Geometry, matrices: Batch, count: int, density: int = DENSITY
) -> Batch:
    """The highest peaks of a^H X a, found on a grid and then freed from it: [B, count, C]."""
    scan = scanner(geometry, density)
    parts = chunks(len(matrices), len(scan.points), _CHUNK_ENTRIES)
    directions = np.concatenate([scan.peaks(scan(matrices[part]), count) for part in parts])
    for _ in range(_NEWTON_STEPS):
        step = _newton_step(geometry, matrices, directions)
        directions = geometry.moved(directions, step.clip(-scan.grid.step, scan.grid.step))
    return directions


def _newton_step(geometry: Geometry, matrices: Batch, directions: Batch) -> Batch:
    """The slope is 2 Re(a'^H X a), and the curvature 2 Re(a'^H X a' + a''^H X a)."""
    steering, slopes = geometry.steering(directions), geometry.slopes(directions)
    turned = slopes * steering[..., np.newaxis]  # [B, M, K, D]
    pull = steering.conj() * (matrices @ steering)
    mapped = (matrices @ turned.reshape(*steering.shape[:2], -1)).reshape(turned.shape)
    slope = (slopes * pull.imag[..., np.newaxis]).sum(1)
    rest = (steering.conj()[..., np.newaxis] * mapped).real - slopes * pull.real[..., np.newaxis]
    curvature = np.einsum("bmkd,bmke->bkde", slopes, rest)
    if geometry.dimensions == 1:
        return slope / (np.abs(curvature[..., 0]) + 1e-300)
    values, vectors = eigh(np.where(np.isnan(curvature), 0, curvature))
    along = (adjoint(vectors) @ slope[..., np.newaxis]) / (np.abs(values[..., np.newaxis]) + 1e-300)
    return (vectors @ along)[..., 0]


def _grating_lobes(plane: Plane) -> Batch:
    """[n, 2], the changes of direction that turn every sensor's phase alike."""
    doubled = replace(plane.with_aliases, positions=2 * plane.positions)
    lobes = strongest_directions(doubled, np.ones((1, *[plane.sensors] * 2), complex), _LOBES)[0]
    return 2 * lobes[np.abs(doubled.steering(lobes).mean(0)) > 1 - 1e-4]


@lru_cache(maxsize=16)
def has_grating_lobes(geometry: Geometry) -> bool:
    """Whether a lattice is so wide that some directions well inside the view have aliases."""
    if isinstance(geometry, Plane):
        lengths = np.hypot(*_grating_lobes(geometry).T)
        return bool(((lengths > geometry.beamwidth) & (lengths < 2 - 1e-4)).any())
    return isinstance(geometry, Line) and geometry.period < 2 - 1e-9
