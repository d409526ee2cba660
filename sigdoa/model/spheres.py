"""Manifolds that are sums of spherical harmonics: a rigid sphere, and Ambisonics."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial import legendre

from sigdoa.model.directions import Sphere, spatial
from sigdoa.model.layout import checked_points
from sigdoa.model.patterns import Patterned
from sigdoa.model.points import View, points_at
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError

_ROUNDNESS = 0.05  # of the radius, by which a sensor may be off the sphere
_FURTHEST = 3  # of a ring's radii, that it may be from its sphere's centre
_LARGEST_RADIUS = 16  # wavelengths


@dataclass(frozen=True, eq=False)
class RigidSphere(Patterned):
    """The pressure on a hard sphere of radius a, at the angle ψ from the source (Rayleigh, 1904):

        Σ_n (2n + 1) jⁿ⁻¹ P_n(cos ψ) / ((ka)² h_n'(ka))

    P_n are Legendre's polynomials, and h_n the spherical Hankel functions of the second kind.
    """

    normals: Batch  # [M, C], outward, so that cos ψ = normal · w
    radius: float  # wavelengths

    def _strengths(self, frequencies: Batch | float) -> Batch:
        """[F, n], the factors on P_n, up to where they vanish."""
        size = 2 * np.pi * self.radius
        orders = math.ceil(size + 4 * size ** (1 / 3)) + 4
        return _mode_strengths(tuple(size * np.atleast_1d(frequencies)), orders)

    def pattern(self, directions: Batch, frequencies: Batch | None) -> Batch:
        strengths = self._strengths(1.0 if frequencies is None else frequencies)
        terms = legendre.legvander(
            self.normals @ directions.swapaxes(-1, -2), strengths.shape[1] - 1
        )
        if frequencies is None:
            return terms @ strengths[0]
        return np.tensordot(strengths.astype(np.complex64), terms.astype(np.float32), (1, -1))

    @cached_property
    def spread(self) -> Batch:
        """That of points in free space, with the delays that the sphere stretches by a half."""
        return np.atleast_2d(
            np.cov(1.5 * self.radius * self.normals[list(self.channels)].T, ddof=0)
        )

    def diffuse_coherence(self, frequencies: Batch | float = 1.0) -> Batch:
        """Σ_n |b_n|² P_n(cos ψ) / (2n + 1) for sensors ψ apart, where b_n is the factor on P_n."""
        strengths, normals = self._strengths(frequencies), self.normals[list(self.channels)]
        orders = strengths.shape[1]
        weights = np.abs(strengths) ** 2 / (2 * np.arange(orders) + 1)
        terms = legendre.legvander(normals @ normals.T, orders - 1)
        coherence = np.tensordot(weights / weights.sum(1, keepdims=True), terms, (1, -1))
        return coherence.reshape(*np.shape(frequencies), self.sensors, self.sensors)


@lru_cache(maxsize=8)
def _mode_strengths(sizes: tuple[float, ...], orders: int) -> Batch:
    """[F, orders], for each ka."""
    from scipy.special import spherical_jn, spherical_yn  # slow to import

    n, ka = np.arange(orders), np.maximum(np.array(sizes), 1e-6)[:, np.newaxis]
    with np.errstate(all="ignore"):  # a term that overflows below the line is zero
        slopes = spherical_jn(n, ka, derivative=True) - 1j * spherical_yn(n, ka, derivative=True)
        return np.nan_to_num((2 * n + 1) * 1j ** (n - 1) / (ka**2 * slopes))


def rigid_sphere(positions: Batch, fov: View = None, elevation: float | None = None) -> RigidSphere:
    """`positions` are in wavelengths."""
    return _rigid_sphere(checked_points(positions).tobytes(), fov, elevation)


@lru_cache(maxsize=8)
def _rigid_sphere(data: bytes, fov: View, elevation: float | None) -> RigidSphere:
    points = np.frombuffer(data).reshape(-1, 3)
    outward = points - _centre(points)
    radii = np.linalg.norm(outward, axis=-1, keepdims=True)
    if (radius := float(radii.mean())) > _LARGEST_RADIUS:
        raise InputError(f"the sphere's radius would be {radius:.3g} wavelengths; check the units")
    # The sensors and the centre together decide which directions are told apart.
    shape = points_at(np.insert(radius * outward / radii, 1, 0, axis=0), fov, elevation, True)
    normals = np.delete(shape.positions - shape.positions[1], 1, axis=0)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    return RigidSphere(shape.space, normals, radius, channels=tuple(range(len(points))))


def _centre(points: Batch) -> Batch:
    """Of the smallest sphere through the points. A flat ring may lie off the origin's equator."""
    around = points - points.mean(0)
    squares, size = (around**2).sum(-1), float(np.linalg.norm(around, axis=-1).max())
    fitted, _, rank, _ = np.linalg.lstsq(2 * around, squares - squares.mean(), rcond=_ROUNDNESS)
    origin = [np.zeros(3)] * bool(rank < 3 and np.linalg.norm(points.mean(0)) < _FURTHEST * size)
    for centre in *origin, points.mean(0) + fitted:
        radii = np.linalg.norm(points - centre, axis=-1)
        if np.abs(radii - radii.mean()).max() < _ROUNDNESS * size:
            return centre
    raise InputError("the positions do not lie on a sphere, so it cannot be a rigid one")


@dataclass(frozen=True, eq=False)
class Ambisonics(Patterned):
    """AmbiX (Nachbar and others, 2011). Channel n² + n + m is, at every frequency,

        √((2 - δ_m0) (n - |m|)! / (n + |m|)!) P_n^|m|(sin elevation) cos(m azimuth)

    with sin(|m| azimuth) for a negative m, and without the Condon-Shortley sign.
    """

    order: int

    def pattern(self, directions: Batch, frequencies: Batch | None) -> Batch:
        x, y, z = np.moveaxis(directions, -1, 0)
        channels = []
        for n in range(self.order + 1):
            for m in range(-n, n + 1):
                # P_n^m(z) exp(j m azimuth) is the mth derivative of P_n, times (x + j y)^m.
                term = legendre.legval(z, _harmonic(n, abs(m))) * (x + 1j * y) ** abs(m)
                channels.append(term.imag if m < 0 else term.real)
        pattern = np.stack(channels, axis=-2)
        if frequencies is None:
            return pattern
        return np.broadcast_to(pattern, (len(frequencies), *pattern.shape))

    @cached_property
    def _samples(self) -> Batch:
        """Noise comes from all around, even if the sources' elevation is known."""
        return Sphere().evenly()


@lru_cache
def _harmonic(n: int, m: int) -> Batch:
    scale = math.sqrt((2 - (m == 0)) / math.perm(n + m, 2 * m))
    return scale * legendre.legder(np.eye(n + 1)[n], m)


@lru_cache(maxsize=8)
def ambisonics(channels: int, fov: View = None, elevation: float | None = None) -> Ambisonics:
    if (order := math.isqrt(channels) - 1) < 1 or (order + 1) ** 2 != channels:
        raise InputError(f"Ambisonics has 4, 9, 16 or more channels, a square, but not {channels}")
    return Ambisonics(spatial(fov, elevation), order, channels=tuple(range(channels)))
