"""A quadratic form a(w)^H X a(w) across the field of view, and its highest peaks."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from sigdoa.model.coarray import coarray
from sigdoa.model.directions import Grid, Line, Plane
from sigdoa.model.manifold import Manifold
from sigdoa.model.points import Points
from sigdoa.support.batches import Batch, chunks
from sigdoa.support.linalg import adjoint
from sigdoa.support.peaks import highest_peaks
from sigdoa.support.stencils import stencil, uphill_inverse

DENSITY = 8  # grid points to a beamwidth, which is enough to see a beam's peak

_FOURIER_ENTRIES = 2**13  # of a table, from which a transform is quicker
_TABLE_ENTRIES = 2**22
_CHUNK_ENTRIES = 2**18
_NEWTON_STEPS = 2
_DIFFERENCE = 0.02  # of the grid's step
_LOBES = 25


def quadratic_form(manifold: Manifold, matrices: Batch, directions: Batch) -> Batch:
    """[B, M, M], [G, C] -> [B, G]."""
    values = np.empty((len(matrices), len(directions)))
    for part in chunks(len(directions), matrices.size // manifold.sensors, 4 * _CHUNK_ENTRIES):
        steering = manifold.response(directions[part])
        values[:, part] = np.einsum("mg,bmg->bg", steering.conj(), matrices @ steering).real
    return values


@dataclass(frozen=True, eq=False)
class Scanner:
    """a^H X a is the inner product of X with a a^H, each packed as its real plus imaginary part."""

    manifold: Manifold
    grid: Grid

    @cached_property
    def points(self) -> Batch:
        return self.grid.points.reshape(-1, self.grid.points.shape[-1])

    @cached_property
    def steering(self) -> Batch:
        """[G, M]."""
        return self.manifold.response(self.points).T

    @cached_property
    def _packed(self) -> Batch | None:
        """[M², G], unless that is too large."""
        if self.steering.size * self.manifold.sensors > _TABLE_ENTRIES:
            return None
        outer = self.steering.T[:, np.newaxis] * self.steering.T.conj()
        return (outer.real + outer.imag).reshape(-1, len(self.points))

    def __call__(self, matrices: Batch) -> Batch:
        """[B, M, M] -> [B, G]."""
        if self._packed is not None:
            return (matrices.real + matrices.imag).reshape(len(matrices), -1) @ self._packed
        return np.array([np.vecdot(self.steering, self.steering @ x.T).real for x in matrices])

    def sum_of(self, powers: Batch) -> Batch:
        """Σ_g p_g a_g a_g^H, which is the scan's adjoint: [B, G] -> [B, M, M]."""
        parts = chunks(len(self.points), len(powers) * self.manifold.sensors, 4 * _CHUNK_ENTRIES)
        total = np.zeros((len(powers), *[self.manifold.sensors] * 2), complex)
        for part in parts:
            steering = self.steering[part].T
            total += (steering * powers[:, np.newaxis, part]) @ adjoint(steering)
        return total

    def strongest(self, matrices: Batch, count: int) -> Batch:
        """The highest peaks, freed from the grid by Newton's method on differences."""
        space, unit = self.manifold.space, _DIFFERENCE * self.grid.step
        if self.manifold.core:
            channels, core = self.manifold.core
            directions = scanner(core).strongest(matrices[:, channels[:, None], channels], count)
        else:
            directions = self.peaks(self(matrices), count)
        points, slope, curvature = stencil(space.dimensions)
        offsets = np.tile(unit * points, (len(matrices), count, 1))
        for _ in range(_NEWTON_STEPS + space.dimensions):
            waves = self.manifold.response(space.moved(directions.repeat(len(points), 1), offsets))
            values = np.vecdot(waves.mT, (matrices @ waves).mT).real.reshape(-1, count, len(points))
            inverse = uphill_inverse(np.tensordot(values, curvature, (-1, -1)))
            directions = self._moved(directions, unit * np.matvec(inverse, values @ slope.T))
        return directions

    def _moved(self, directions: Batch, step: Batch) -> Batch:
        reach = self.grid.step
        return self.manifold.space.moved(directions, np.minimum(np.maximum(step, -reach), reach))

    def peaks(self, values: Batch, count: int) -> Batch:
        """[B, G] -> [B, count, C], with NaN where the view has too few."""
        if self._hidden is not None:
            values = np.where(self._hidden, -np.inf, values)
        shaped = values.reshape(-1, *self.grid.points.shape[:-1])
        found = highest_peaks(shaped, count, self.grid.periodic)
        return self._points_or_nan[found]

    def highest(self, values: Batch) -> Batch:
        """The largest value in view: [B, G] -> [B]."""
        return (values if self._hidden is None else values[:, ~self._hidden]).max(-1)

    @cached_property
    def _points_or_nan(self) -> Batch:
        return np.concatenate([self.points, np.nan * self.points[:1]])

    @cached_property
    def _hidden(self) -> Batch | None:
        """Points out of view, or with an alias that is in view and nearer to broadside."""
        space, points, step = self.manifold.space, self.points, self.grid.step

        def in_view(directions: Batch) -> Batch:
            return space.distance(directions, space.confined(directions)) < 0.75 * step

        hidden = ~in_view(points)
        if isinstance(space, Plane) and not space.aliases:
            for alias in points + _grating_lobes(self.manifold)[:, np.newaxis]:
                nearer = np.hypot(*alias.T) < np.hypot(*points.T) - step
                hidden |= nearer & in_view(alias)
        return hidden if hidden.any() else None


class CoarrayScanner(Scanner):
    """On points, a^H X a = c_0 + 2 Re Σ_b c_b exp(j 2π b · w), where c_b sums X over baseline b."""

    def __call__(self, matrices: Batch, sums: Batch | None = None) -> Batch:
        """[B, M, M] -> [B, G]. `sums` are their c_b, if the caller has them."""
        baselines = coarray(self.manifold)
        sums = baselines.sums(matrices) if sums is None else sums
        entries = len(baselines.starts) * len(self.points)
        if baselines.lags is not None and entries > _FOURIER_ENTRIES:
            filled = np.zeros((len(matrices), baselines.lags[-1] + 1), np.complex128)
            filled[:, baselines.lags] = sums
            return np.fft.irfft(filled, self._bins[0], norm="forward").take(self._bins[1], axis=-1)
        if entries <= _TABLE_ENTRIES:
            return sums.view(np.float64) @ self._table
        if self._factors is not None:
            across, down = self._factors
            return np.array([((down * row) @ across.T).real.ravel() for row in sums])
        return quadratic_form(self.manifold, matrices, self.points)

    def sum_of(self, powers: Batch) -> Batch:
        baselines = coarray(self.manifold)
        if len(baselines.starts) * len(self.points) <= _TABLE_ENTRIES:
            means = (powers @ self._table.T).view(np.complex128)
            means[:, 1:] /= 2
            return baselines.spread(means)
        return super().sum_of(powers)

    def strongest(self, matrices: Batch, count: int) -> Batch:
        baselines = coarray(self.manifold)
        sums = baselines.sums(matrices)
        directions = self.peaks(self(matrices, sums), count)
        for _ in range(_NEWTON_STEPS):
            step = _newton_step(self.manifold, baselines.phases, sums[:, np.newaxis], directions)
            directions = self._moved(directions, step)
        return directions

    @cached_property
    def _bins(self) -> tuple[int, Batch]:
        """The length of the Fourier transform, and its bin for each point."""
        assert self.manifold.lattice
        length = round(1 / (self.manifold.lattice.pitch * self.grid.step))
        return length, np.rint(self.points[:, 0] / self.grid.step).astype(int) % length

    @cached_property
    def _table(self) -> Batch:
        """[2 L, G], for the real and imaginary parts of the sums."""
        phases = (self.points @ coarray(self.manifold).phases).T
        table = 2 * np.stack([np.cos(phases), -np.sin(phases)], axis=1)
        table[0] /= 2
        return table.reshape(-1, len(self.points))

    @cached_property
    def _factors(self) -> tuple[Batch, Batch] | None:
        """A plane's terms are products of one along each axis of its grid: [side, L] each."""
        phases, points = coarray(self.manifold).phases, self.grid.points
        if not isinstance(self.manifold.space, Plane) or len(points) * phases.size > _TABLE_ENTRIES:
            return None
        across, down = np.exp(1j * points[0, :, :1] * phases[:, np.newaxis])
        across[:, 1:] *= 2
        return across, down


@lru_cache(maxsize=16)
def scanner(manifold: Manifold, density: int = DENSITY) -> Scanner:
    kind = CoarrayScanner if isinstance(manifold, Points) else Scanner
    return kind(manifold, manifold.grid(density))


def strongest_directions(
    manifold: Manifold, matrices: Batch, count: int, density: int = DENSITY
) -> Batch:
    """The highest peaks of a^H X a, found on a grid and then freed from it: [B, count, C]."""
    scan = scanner(manifold, density)
    pairs = len(coarray(manifold).starts) if isinstance(manifold, Points) else manifold.sensors**2
    parts = chunks(len(matrices), len(scan.points) + count * pairs, _CHUNK_ENTRIES)
    return np.concatenate([scan.strongest(matrices[part], count) for part in parts])


def _newton_step(manifold: Manifold, phases: Batch, sums: Batch, directions: Batch) -> Batch:
    """A term t = c_b exp(j φ) has the slope -φ' Im t, and the curvature -φ'² Re t."""
    terms = (sums * np.exp(1j * (directions @ phases)))[:, :, np.newaxis]  # [B, K, 1, L]
    slopes = manifold.space.tangents(directions).mT @ phases  # [B, K, D, L]
    turned = slopes * terms
    slope, curvature = -turned.imag.sum(-1), turned.real @ slopes.mT
    return np.matvec(uphill_inverse(curvature), slope)


def _grating_lobes(plane: Manifold) -> Batch:
    """[n, 2], the changes of direction that turn every sensor's phase alike."""
    assert isinstance(plane, Points)
    doubled = replace(plane.with_aliases, positions=2 * plane.positions)
    lobes = strongest_directions(doubled, np.ones((1, *[plane.sensors] * 2), complex), _LOBES)[0]
    return 2 * lobes[np.abs(doubled.response(lobes).mean(0)) > 1 - 1e-4]


@lru_cache(maxsize=16)
def has_grating_lobes(manifold: Manifold) -> bool:
    """Whether a lattice is so wide that some directions well inside the view have aliases."""
    if isinstance(manifold, Points) and isinstance(manifold.space, Plane):
        lengths = np.hypot(*_grating_lobes(manifold).T)
        return bool(((lengths > manifold.beamwidth) & (lengths < 2 - 1e-4)).any())
    return isinstance(manifold.space, Line) and manifold.space.period < 2 - 1e-9
