"""The manifold of a measured table. Shapes: G directions, F frequencies, M sensors."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sigdoa.model import interpolation
from sigdoa.model.directions import Coverage, Spatial, spatial, unit_vectors, wrapped
from sigdoa.model.interpolation import Surface, chained, unit_rows
from sigdoa.model.patterns import Patterned
from sigdoa.model.points import View
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import squared

_FEWEST_DIRECTIONS, _MOST_DIRECTIONS = 4, 1500
_FEWEST_FREQUENCIES = 4
_SAME_DIRECTION = 1e-5  # radians
_LEVEL = 0.5  # degrees, within which elevations are one
_OPENING = 2.5  # times any other gap in azimuth, from which a gap is left out of the table
_HOLE, _LEAST_HOLE = 4, 30  # times the median gap, and degrees
_LARGEST_ERROR = 0.1  # of `Surface.errors`
_LARGEST_CHANGE = 0.4  # share of a response's power that differs at the next frequency
_SAME_FREQUENCY = 0.02  # relative


class Arrangement(NamedTuple):
    """Which entries are used, and the directions that they cover."""

    entries: Batch  # in order of azimuth, if they are level
    coverage: Coverage
    elevation: float | None  # if they are level
    turns: Batch | None  # each entry's share of the way around, if they close a circle


@dataclass(frozen=True, eq=False)
class ResponseTable:
    angles: Batch  # [G] degrees
    elevations: Batch | None
    frequencies: Batch | None  # [F] Hz, ascending
    response: Batch  # [F, G, M]

    @property
    def sensors(self) -> int:
        return int(self.response.shape[-1])

    @cached_property
    def units(self) -> Batch:
        return unit_vectors(self.angles, 0.0 if self.elevations is None else self.elevations)

    @cached_property
    def arrangement(self) -> Arrangement:
        entries = _spread_out(self.units)
        if len(entries) < _FEWEST_DIRECTIONS:
            raise InputError(
                f"the table has {len(entries)} different directions, which is too coarse"
            )
        heights = np.zeros(1) if self.elevations is None else self.elevations[entries]
        entries = entries[np.argsort(self.angles[entries] % 360)]
        around = self.angles[entries] % 360
        terms = Coverage(
            from_zero=bool(self.angles.min() >= 0 and self.angles.max() > 180),
            has_elevation=self.elevations is not None,
        )
        if np.ptp(heights) > _LEVEL:
            return Arrangement(entries, _patch(self.units[entries], terms), None, None)
        gaps = np.diff(around, append=around[0] + 360)
        widest, elevation = int(gaps.argmax()), float(heights.mean())
        closed = gaps[widest] <= _OPENING * np.delete(gaps, widest).max()
        inner = gaps if closed else np.delete(gaps, widest)
        if inner.max() > max(_HOLE * np.median(inner), _LEAST_HOLE):
            raise InputError(f"the table is too coarse: it has a gap of {inner.max():.3g} degrees")
        if closed:
            return Arrangement(entries, terms, elevation, (around - around[0]) / 360)
        entries = np.roll(entries, -1 - widest)
        low, high = wrapped(self.angles[entries[[0, -1]]]).tolist()
        return Arrangement(entries, terms._replace(azimuths=(low, high)), elevation, None)

    def space(self, fov: View, elevation: float | None) -> Spatial:
        _, coverage, own, _ = self.arrangement
        low, high = coverage.elevations if own is None else (own - _LEVEL, own + _LEVEL)
        if elevation is not None and coverage.has_elevation and not low <= elevation <= high:
            raise InputError(f"the table does not cover an elevation of {elevation:g} degrees")
        return spatial(fov, elevation if own is None else own, coverage)

    def rows_at(self, hertz: Batch) -> tuple[Batch, Batch]:
        """Unit vectors [G, F, M], and whether the table is too coarse in frequency there, [F]."""
        rows, known = unit_rows(self.response[:, self.arrangement.entries]), self.frequencies
        if known is None or len(known) == 1:
            return rows.swapaxes(0, 1), np.zeros(1, bool)
        from scipy.interpolate import make_interp_spline  # slow to import

        hertz = hertz.clip(known[0], known[-1])
        after = known.searchsorted(hertz).clip(1, len(known) - 1)
        changes = 1 - squared(np.vecdot(rows[after - 1], rows[after])).mean(-1)
        listed = np.isclose(hertz, known[[after - 1, after]], rtol=1e-6).any(0)
        between = make_interp_spline(known, chained(rows), min(3, len(known) - 1))(hertz)
        return unit_rows(between).swapaxes(0, 1), (changes > _LARGEST_CHANGE) & ~listed

    @property
    def span(self) -> tuple[float, float]:
        """The frequencies that it holds for."""
        if self.frequencies is None:
            return 0.0, np.inf
        low, high = self.frequencies[[0, -1]].tolist()
        return low * (1 - _SAME_FREQUENCY), high * (1 + _SAME_FREQUENCY)


def _spread_out(units: Batch) -> Batch:
    """Indices of different directions, each the furthest from those before it."""
    chosen, distances = [0], np.linalg.norm(units - units[0], axis=-1)
    while len(chosen) < _MOST_DIRECTIONS and distances.max() > _SAME_DIRECTION:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(units - units[chosen[-1]], axis=-1))
    return np.array(chosen)


def _patch(units: Batch, terms: Coverage) -> Coverage:
    """The azimuths and elevations between which the directions lie."""
    if np.linalg.svd(units - units.mean(0), compute_uv=False)[-1] < 0.01 * len(units) ** 0.5:
        raise InputError("the table's directions lie on one circle, which must then be level")
    step = float(np.rad2deg(np.median(interpolation.neighbours(units)[1])))
    azimuths, elevations = spatial().degrees(units).T
    around = np.sort(azimuths[np.abs(elevations) < 89.9])
    gaps = np.diff(around, append=around[0] + 360)
    low, high, widest = float(elevations.min()), float(elevations.max()), int(gaps.argmax())
    if gaps[widest] > _OPENING * max(step, np.delete(gaps, widest).max()):
        sector = float(around[(widest + 1) % len(around)]), float(around[widest])
        return terms._replace(azimuths=sector, elevations=(low, high))
    cap = 90 - 1.5 * step  # one as small as a step is covered by the directions around it
    return terms._replace(elevations=(-90 if low < -cap else low, 90 if high > cap else high))


@dataclass(frozen=True, eq=False)
class Tabulated(Patterned):
    surface: Surface
    frequencies: Batch  # [F], the surface's, over the last

    def pattern(self, directions: Batch, frequencies: Batch | None) -> Batch:
        if frequencies is None:
            return self.surface.at(directions, -1).swapaxes(-1, -2)
        places = np.interp(frequencies, self.frequencies, np.arange(len(self.frequencies)))
        both = np.floor(places).astype(int), np.ceil(places).astype(int)
        below, above = chained(unit_rows(np.array([self.surface.at(directions, k) for k in both])))
        return (below + (above - below) * (places % 1)[:, np.newaxis]).transpose(1, 2, 0)


@lru_cache(maxsize=8)
def _surface(table: ResponseTable, hertz: tuple[float, ...]) -> tuple[Surface, Batch]:
    """With whether it is usable at each frequency."""
    (rows, coarse), arrangement = table.rows_at(np.array(hertz)), table.arrangement
    units = table.units[arrangement.entries]
    if arrangement.elevation is None:
        surface = interpolation.over_sphere(units, rows)
    else:
        level = unit_vectors(table.angles[arrangement.entries], arrangement.elevation)
        surface = interpolation.along_circle(level, rows, arrangement.turns)
    return surface, np.resize((surface.errors < _LARGEST_ERROR) & ~coarse, len(hertz))


def usable(table: ResponseTable, hertz: tuple[float, ...]) -> slice:
    """The longest run of these frequencies in which the table can mostly be interpolated."""
    good = _surface(table, hertz)[1]
    if len(good) >= 5:
        good = np.convolve(np.pad(good, 2, "edge"), np.ones(5), "valid") > 2
    runs = np.flatnonzero(np.diff(np.r_[0, good, 0])).reshape(-1, 2).tolist()
    first, last = max(runs, key=lambda run: run[1] - run[0], default=(0, 0))
    if last - first < min(len(hertz), _FEWEST_FREQUENCIES):
        raise InputError(
            "the table is too coarse or too noisy to interpolate: its entries do not follow from "
            "their neighbours; measure more directions or frequencies"
        )
    return slice(first, last)


@lru_cache(maxsize=8)
def tabulated(
    table: ResponseTable, hertz: tuple[float, ...], fov: View, elevation: float | None
) -> Tabulated:
    """Over the `usable` ones of these frequencies."""
    surface, run = _surface(table, hertz)[0], usable(table, hertz)
    own = np.array(hertz[run])
    if len(surface.errors) > 1:
        surface = surface._replace(weights=surface.weights[:, run], errors=surface.errors[run])
    relative = own / own[-1] if len(surface.errors) > 1 else np.ones(1)
    return Tabulated(
        table.space(fov, elevation), surface, relative, channels=tuple(range(table.sensors))
    )


def at_frequency(
    table: ResponseTable,
    sensors: int,
    hertz: float | None,
    fov: View = None,
    elevation: float | None = None,
) -> Tabulated:
    require_channels(table, sensors)
    if table.frequencies is None or (hertz is None and len(table.frequencies) == 1):
        return tabulated(table, (1.0,), fov, elevation)
    if hertz is None:
        raise InputError("the table has several frequencies, so the signal's frequency is needed")
    if not table.span[0] <= hertz <= table.span[1]:
        low, high = table.frequencies[[0, -1]]
        raise InputError(f"the table covers {low:.6g} to {high:.6g} Hz, not {hertz:.6g} Hz")
    return tabulated(table, (hertz,), fov, elevation)


def require_channels(table: ResponseTable, sensors: int) -> None:
    if table.sensors != sensors:
        raise InputError(f"the table is for {table.sensors} channels, but there are {sensors}")
