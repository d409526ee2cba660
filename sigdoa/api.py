"""The public functions. They take NumPy arrays or tensors, and return NumPy arrays."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigdoa.batches import Batch
from sigdoa.errors import InputError
from sigdoa.estimators import inputs
from sigdoa.estimators.ambiguity import aliases
from sigdoa.estimators.auto.search import auto
from sigdoa.estimators.methods import CLASSICAL, COUNT_RULES, Classical
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.running import Estimator, run
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.grid import angle_grid
from sigdoa.model.bounds import cramer_rao
from sigdoa.model.coarray import capacity
from sigdoa.model.covariance import sample_covariance
from sigdoa.model.geometry import Geometry, Line
from sigdoa.model.layout import NO_ELEVATION, directions_of, geometry_of, require_sensors
from sigdoa.model.scan import has_grating_lobes

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Readout = str | Callable[..., Any]


class AmbiguityWarning(UserWarning):
    """The array has grating lobes, and no field of view settles which is meant."""


def covariance(x: ArrayLike) -> NDArray[np.complex128]:
    """The sample covariance of snapshots: [..., M, N] -> [..., M, M]. The mean is not removed."""
    snapshots = inputs.as_array(x, "x")
    if snapshots.ndim < 2 or not snapshots.shape[-1]:
        raise InputError(f"snapshots are [..., sensors, snapshots], not {list(snapshots.shape)}")
    try:
        require_sensors(snapshots.shape[-2])
    except InputError as error:
        raise InputError(f"{error}; snapshots are [..., sensors, snapshots]") from None
    return sample_covariance(snapshots)


def estimate(
    r: ArrayLike,
    snapshots: int,
    spacing: float | None = None,
    sources: int | None = None,
    method: str | os.PathLike[str] = "auto",
    fov: tuple[float, float] | None = None,
    equal_power: bool = False,
    *,
    positions: ArrayLike | None = None,
    elevation: float | None = None,
    forward_backward: bool = False,
    subarray: int | None = None,
    count_rule: str = "mdl",
    grid_step: float | None = None,
    code: Files | None = None,
    readout: Readout | None = None,
) -> Estimate:
    """Find the sources in covariances `r` [..., M, M].

    Args:
        snapshots: How many independent snapshots each covariance was formed from.
        spacing: The distance between the sensors of a uniform line, in wavelengths.
        sources: How many there are, or None to count them.
        method: auto, bartlett, mvdr, music, root_music, esprit, ml, sbl, spice, or a model's path.
        fov: (low, high) degrees, or None for all that the array leaves unambiguous.
        equal_power: Tell `auto` that the sources have the same power.
        positions: Instead of `spacing`, in wavelengths: [M] on a line, else [M, 2] or [M, 3].
        elevation: The sources' elevation in degrees, or None to estimate it.
        forward_backward: Give a classical method the forward-backward average.
        subarray: Give a classical method the covariance smoothed over this many sensors.
        count_rule: How a classical method counts: mdl or aic.
        grid_step: Confine bartlett, mvdr or music to a grid of this many degrees over `fov`.
        code: Python files to run, which define a model's own network or label.
        readout: How a model's label is read: a readout's name, FILE.py:FUNCTION or a function.
    """
    matrices = inputs.as_array(r, "r")
    inputs.require_square(matrices)
    if not matrices.size:
        raise InputError("the batch of covariances is empty")
    geometry = geometry_for(matrices.shape[-1], spacing, positions, fov, elevation)
    options = (equal_power, forward_backward, subarray, count_rule, grid_step, code, readout)
    result = estimate_on(geometry, matrices, snapshots, sources, method, *options)
    if fov is None and has_grating_lobes(geometry) and _has_aliases(result):
        message = "the sensors are so far apart that the angles are ambiguous; give fov"
        warnings.warn(message, AmbiguityWarning, stacklevel=2)
    return result


def estimate_on(
    geometry: Geometry,
    matrices: Batch,
    snapshots: int,
    sources: int | None = None,
    method: str | os.PathLike[str] = "auto",
    equal_power: bool = False,
    forward_backward: bool = False,
    subarray: int | None = None,
    count_rule: str = "mdl",
    grid_step: float | None = None,
    code: Files | None = None,
    readout: Readout | None = None,
) -> Estimate:
    """`estimate`, for callers in sigdoa that already hold a geometry."""
    sensors, snapshots = geometry.sensors, inputs.whole_number(snapshots, "snapshots", 1)
    if subarray is not None:
        subarray = inputs.whole_number(subarray, "subarray", 2, sensors)
    if sources is not None:
        sources = inputs.whole_number(sources, "sources", 0)
        most = subarray - 1 if subarray else capacity(geometry)
        if sources > most:
            raise InputError(
                f"these {subarray or sensors} sensors separate at most {most} sources, "
                f"not {sources}"
            )
    if count_rule not in COUNT_RULES:
        raise InputError(f"count_rule must be one of {', '.join(COUNT_RULES)}, not {count_rule!r}")
    if equal_power and method != "auto":
        raise InputError("equal_power applies to the auto method only")
    if (forward_backward or subarray) and method not in CLASSICAL:
        raise InputError("forward_backward and subarray apply to the classical methods only")
    if (code or readout) and (method == "auto" or method in CLASSICAL):
        raise InputError(f"{'code' if code else 'readout'} applies to a model's file only")

    estimator: Estimator
    grid = None if grid_step is None else _grid(method, grid_step, geometry)
    if method == "auto":
        estimator = partial(auto, sources=sources, equal_power=equal_power)
    elif isinstance(method, str) and method in CLASSICAL:
        estimator = Classical(method, sources, forward_backward, subarray, count_rule, grid)
    else:
        estimator = _learned(Path(method), code, readout, geometry, sources)
    return run(estimator, geometry, snapshots, matrices)


def _has_aliases(result: Estimate) -> bool:
    """Exact ones, which takes no deviations to know."""
    found = result.directions[~np.isnan(result.directions[..., 0])]
    certain = np.zeros((len(found), *[result.geometry.dimensions] * 2))
    return not np.isnan(aliases(result.geometry, found, certain)).all()


def geometry_for(
    sensors: int | None,
    spacing: float | None = None,
    positions: ArrayLike | None = None,
    fov: Any = None,
    elevation: float | None = None,
) -> Geometry:
    if (spacing is None) == (positions is None):
        raise InputError("give either spacing or positions, in wavelengths")
    if fov is not None:
        ends = inputs.as_array(fov, "fov")
        if ends.shape != (2,) or ends.dtype.kind == "c":
            raise InputError(f"fov must be (low, high) in degrees, not {fov}")
        fov = tuple(ends.tolist())
    if elevation is not None:
        elevation = inputs.real_number(elevation, "elevation")
    if positions is None:
        if elevation is not None:
            raise InputError(NO_ELEVATION)
        return _uniform_line(sensors, inputs.positive_number(spacing, "spacing"), fov)
    points = inputs.as_array(positions, "positions")
    if sensors is not None and points.shape[:1] != (sensors,):
        raise InputError(
            f"positions needs a row for each of the {sensors} sensors, not {list(points.shape)}"
        )
    return _any_array(points.tobytes(), points.dtype, points.shape, fov, elevation)


# A geometry keeps its grids and tables, which take longer to build than one estimate does.
_uniform_line = lru_cache(maxsize=8)(Line.uniform)


@lru_cache(maxsize=8)
def _any_array(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], *view: Any) -> Geometry:
    return geometry_of(np.frombuffer(data, dtype).reshape(shape), *view)


def _grid(method: object, step: float, geometry: Geometry) -> Batch:
    if method not in SPECTRA or geometry.fov is None or geometry.dimensions > 1:
        raise InputError(
            f"grid_step needs fov, a line or a fixed elevation, and one of {', '.join(SPECTRA)}"
        )
    low, high = geometry.fov
    ends = (low, high + 360 * (high < low))
    step = inputs.positive_number(step, "grid_step")
    return geometry.directions(angle_grid(ends, step, closed=False))


def _learned(
    path: Path, code: Files | None, readout: Readout | None, geometry: Geometry, sources: int | None
) -> Estimator:
    if not path.is_file():
        names = ", ".join(["auto", *CLASSICAL])
        raise InputError(f"method must be one of {names} or a model's file, not '{path}'")
    try:
        from sigdoa.learning.prediction import model_angles, model_for
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise InputError("a trained model needs PyTorch: pip install 'sigdoa[learning]'") from None
    files = [code] if isinstance(code, str | os.PathLike) else code or []
    model = model_for(path, [Path(file) for file in files], geometry)
    return lambda problem: geometry.directions(
        model_angles(model, problem.covariance, problem.values, sources, readout)
    )


def crb(
    angles: ArrayLike,
    snr_db: ArrayLike,
    sensors: int | None = None,
    snapshots: int = 1000,
    spacing: float | None = None,
    correlation: float = 0.0,
    model: str = "general",
    *,
    positions: ArrayLike | None = None,
    elevation: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """The stochastic Cramér-Rao bound on each angle's standard deviation, in degrees.

    It is [..., K] on a line, and otherwise [..., K, 2] for azimuth and elevation.

    Args:
        snr_db: Per source and sensor; it broadcasts against `angles`.
        sensors, spacing: Of a uniform line, by default 16 at half a wavelength.
        correlation: The real coefficient between every two sources, at the first sensor.
        model: What is known of the sources: general, uncorrelated or equal_power.
        positions: Of any other array, as for `estimate`.
        elevation: Of each source, by default 0. The estimator is taken not to know it.
    """
    given = {"angles": angles, "snr_db": snr_db, "elevation": 0 if elevation is None else elevation}
    arrays = [
        np.atleast_1d(inputs.as_array(v, name).real.astype(float)) for name, v in given.items()
    ]
    try:
        azimuth, levels, height = np.broadcast_arrays(*arrays)
    except ValueError as error:
        raise InputError("snr_db and elevation must be one number, or one per angle") from error
    if positions is None:
        sensors = inputs.whole_number(16 if sensors is None else sensors, "sensors", 0)
        require_sensors(sensors)
        spacing = 0.5 if spacing is None else spacing
    geometry = geometry_for(sensors, spacing, positions)
    sources = inputs.whole_number(azimuth.shape[-1], "the number of angles", 1, capacity(geometry))
    directions = directions_of(geometry, azimuth, None if elevation is None else height)
    if not np.isfinite(levels).all():
        raise InputError("snr_db must be finite")
    if not -1 / max(sources - 1, 1) <= correlation <= 1:
        raise InputError(f"{sources} sources cannot all have a correlation of {correlation}")
    snapshots = inputs.whole_number(snapshots, "snapshots", 1)
    directions = directions.reshape(-1, *directions.shape[-2:])
    with np.errstate(all="ignore"):
        bounds = cramer_rao(
            geometry, directions, levels.reshape(-1, sources), snapshots, correlation, model
        )
    return bounds.reshape(azimuth.shape if isinstance(geometry, Line) else (*azimuth.shape, 2))
