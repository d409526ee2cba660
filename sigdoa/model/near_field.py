"""Sources so near to points in free space that their wavefronts are curved.

A source at the range r from the centroid, toward the unit vector u, is ρ r from a sensor at p:

    ρ² = 1 - 2 κ p · u + κ² |p|²,    κ = 1 / r,    a = exp(-j 2π (ρ - 1) r) / ρ

A direction gains one last coordinate s, a multiple of κ, whose zero is the far field. The multiple
makes a step in s turn the phases as much as a step in any other coordinate.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from sigdoa.model.directions import Directions, Grid, Line, Spatial
from sigdoa.model.manifold import Manifold
from sigdoa.model.patterns import Patterned
from sigdoa.model.points import Points
from sigdoa.support.batches import Batch

SIGMAS = 3  # by which a curvature must exceed zero to be reported

_NEAREST = 1.2  # times the distance from the centroid to the furthest sensor
_FEWEST_SENSORS = 4  # with fewer, one sensor's error is a curvature
_DENSITY = 4  # grid points to a beamwidth
_SCAN_PRODUCTS, _SCAN_ENTRIES = 2**27, 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class Near(Directions):
    far: Directions
    nearest: float  # the largest s

    @property
    def coordinates(self) -> int:  # type: ignore[override]
        return self.far.coordinates + 1

    @property
    def dimensions(self) -> int:  # type: ignore[override]
        return self.far.dimensions + 1

    @property
    def limited(self) -> bool:
        return True

    def joined(self, directions: Batch, curvature: Batch | float = 0.0) -> Batch:
        """Far directions [..., C], with s [..., 1]."""
        return np.concatenate([directions, curvature + 0 * directions[..., :1]], axis=-1)

    def tangents(self, directions: Batch) -> Batch:
        tangents = np.zeros((*directions.shape, self.dimensions))
        tangents[..., :-1, :-1], tangents[..., -1, -1] = self.far.tangents(directions[..., :-1]), 1
        return tangents

    def moved(self, directions: Batch, step: Batch) -> Batch:
        moved = self.far.moved(directions[..., :-1], step[..., :-1])
        return self.joined(moved, directions[..., -1:] + step[..., -1:])

    def offset(self, start: Batch, end: Batch) -> Batch:
        across = self.far.offset(start[..., :-1], end[..., :-1])
        return self.joined(across, end[..., -1:] - start[..., -1:])

    def from_degrees(self, angles: Batch, elevation: Batch | float = 0.0) -> Batch:
        return self.joined(self.far.from_degrees(angles, elevation))

    def degrees(self, directions: Batch) -> Batch:
        return self.far.degrees(directions[..., :-1])

    def confined(self, directions: Batch) -> Batch:
        """A negative s is allowed, so that estimates do not pile up at the far field."""
        curvature = directions[..., -1:].clip(-self.nearest, self.nearest)
        return self.joined(self.far.confined(directions[..., :-1]), curvature)

    def grid(self, beamwidth: float, density: int) -> Grid:
        return self.layers(
            self.far.grid(beamwidth, density), math.ceil(self.nearest / beamwidth * 2)
        )

    def layers(self, far: Grid, steps: int) -> Grid:
        curvatures = np.linspace(0, self.nearest, steps + 1)
        return far._replace(points=np.array([self.joined(far.points, s) for s in curvatures]))


@dataclass(frozen=True, eq=False)
class NearField(Patterned):
    space: Near
    far: Points
    scale: float  # s over κ, in wavelengths
    levelled: bool = False  # the channels were brought to one level, so 1 / ρ is left out

    def pattern(self, directions: Batch, frequencies: Batch | None) -> Batch:
        far, columns = self.far, directions.swapaxes(-1, -2)
        along, inverse = far.positions @ columns[..., :-1, :], columns[..., -1:, :] / self.scale
        if far.shift.any():
            toward = directions[..., :-1]
            toward = far.space.unit(toward) if isinstance(far.space, Spatial) else toward
            along += (toward @ far.shift)[..., np.newaxis, :]
        excess = inverse * far.squared_radii[:, np.newaxis] - 2 * along  # (ρ² - 1) / κ
        ratio = np.sqrt(np.maximum(1 + inverse * excess, 1e-4))
        waves = far.waves(-excess / (1 + ratio), frequencies)
        return waves if self.levelled else waves / ratio

    @cached_property
    def at_one_level(self) -> "NearField":
        return replace(self, levelled=True)

    def diffuse_coherence(self, frequencies: Batch | float = 1.0) -> Batch:
        return self.far.diffuse_coherence(frequencies)

    @property
    def baselines(self) -> Batch:
        return self.far.baselines

    @cached_property
    def spread(self) -> Batch:
        return self.far.spread

    @cached_property
    def beams(self) -> float:
        return self.far.beams * max(1, self.space.nearest / self.beamwidth)

    @cached_property
    def _layer(self) -> Grid:
        """The far directions of a scan, which is coarse since it has a further axis."""
        fine, wanted = self.space.far.grid(self.beamwidth, 2 * _DENSITY), self.beamwidth / _DENSITY
        stride = max(1, min(int(wanted / fine.step), min(fine.points.shape[:-1]) // 16))
        points = fine.points[(slice(None, None, stride),) * (fine.points.ndim - 1)]
        return Grid(points, max(fine.step * stride, min(wanted, self.space.nearest)), fine.periodic)

    @cached_property
    def _steps(self) -> tuple[int, int]:
        """Along s: those that a scan needs, and those that it can afford."""
        entries = min(_SCAN_PRODUCTS // self.sensors, _SCAN_ENTRIES)
        layers = entries // (self._layer.points[..., 0].size * self.sensors)
        return math.ceil(self.space.nearest * _DENSITY / self.beamwidth), max(layers - 1, 0)

    def grid(self, density: int) -> Grid:
        return self.space.layers(self._layer, min(self._steps))

    @cached_property
    def core(self) -> tuple[Batch, "NearField"] | None:
        needed, affordable = self._steps
        if needed <= affordable or self.sensors < 4 * _FEWEST_SENSORS:
            return None
        central = np.sort(self.far.squared_radii.argsort()[: self.sensors // 2])
        far, own = self.far, self.far.positions[central]
        shift = far.shift + far.in_space(own.mean(0))
        inner = Points(far.space, own - own.mean(0), far.given[central], shift)
        return central, replace(self, far=inner, channels=tuple(range(len(central))))

    def flattened(self, directions: Batch, covariance: Batch) -> tuple[Batch, Batch, Batch]:
        """Far directions, their covariances, and κ with its deviation, [..., 2].

        Where a curvature does not show, κ is NaN, and the direction is that for s = 0.
        """
        curvature, variance = directions[..., -1], covariance[..., -1, -1]
        shown = curvature > SIGMAS * np.sqrt(variance)
        pull = covariance[..., :-1, -1] * (~shown / variance)[..., np.newaxis]
        far = self.space.far.moved(directions[..., :-1], -pull * curvature[..., np.newaxis])
        block = covariance[..., :-1, :-1] - pull[..., np.newaxis] * covariance[..., -1:, :-1]
        inverse = np.stack([curvature, np.sqrt(variance)], axis=-1) / self.scale
        return far, block, np.where(shown[..., np.newaxis], inverse, np.nan)


@lru_cache(maxsize=16)
def near_field(manifold: Manifold) -> NearField | None:
    """None unless the array can show a curvature."""
    if not isinstance(manifold, Points) or manifold.places < _FEWEST_SENSORS:
        return None
    variances, axes = np.linalg.eigh(manifold.spread)
    scale = float(((manifold.positions @ axes[:, -1]) ** 2).std() / (2 * variances[-1] ** 0.5))
    # The floor is for a square of four, whose sensors are equally far out along that axis.
    scale = max(scale, float(variances[-1] ** 0.5) / 3)
    space = manifold.space
    if isinstance(space, Line):  # whose aliases a curved wave does not have
        space = replace(space, fov=tuple(space.degrees(np.array(space.limits))), period=math.inf)
    nearest = scale / (_NEAREST * float(manifold.squared_radii.max()) ** 0.5)
    channels = tuple(range(manifold.sensors))
    return NearField(Near(far=space, nearest=nearest), manifold, scale, channels=channels)
