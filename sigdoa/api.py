"""The public functions. They take NumPy arrays or tensors, and return NumPy arrays."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sigdoa.estimators.ambiguity import aliases
from sigdoa.estimators.estimator import Estimator
from sigdoa.estimators.inputs import require_square
from sigdoa.estimators.methods import METHODS, Method
from sigdoa.estimators.problem import Problem, Request
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.user_methods import UserMethod
from sigdoa.io.responses import Response, read_response
from sigdoa.model import spheres
from sigdoa.model.bounds import cramer_rao
from sigdoa.model.coarray import capacity
from sigdoa.model.covariance import sample_covariance
from sigdoa.model.directions import NO_ELEVATION, directions_of
from sigdoa.model.layout import require_sensors
from sigdoa.model.manifold import Manifold
from sigdoa.model.near_field import near_field
from sigdoa.model.points import points_at, uniform_line
from sigdoa.model.scan import has_grating_lobes
from sigdoa.model.tables import at_frequency
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.user_code import function_name, function_named, names_a_function
from sigdoa.support.values import as_array, positive_number, real_number, whole_number

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Readout = str | Callable[..., Any]
MethodChoice = str | os.PathLike[str] | Callable[..., Any] | None


class AmbiguityWarning(UserWarning):
    """The array has grating lobes, and no field of view settles which is meant."""


def covariance(x: ArrayLike) -> NDArray[np.complex128]:
    """The sample covariance of snapshots: [..., M, N] -> [..., M, M]. The mean is not removed."""
    snapshots = as_array(x, "x")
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
    method: MethodChoice = "auto",
    fov: tuple[float, float] | None = None,
    equal_power: bool = False,
    *,
    positions: ArrayLike | None = None,
    response: Response | None = None,
    frequency: float | None = None,
    rigid: bool = False,
    ambisonics: bool = False,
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
        method: auto, bartlett, mvdr, music, root_music, esprit, ml, sbl or spice; a model's path;
            or your own function, perhaps as FILE.py:FUNCTION.
        fov: (low, high) degrees, or None for all that the array leaves unambiguous.
        equal_power: Tell `auto` that the sources have the same power.
        positions: Instead of `spacing`, in wavelengths: [M] on a line, else [M, 2] or [M, 3].
        response: Instead of those, a measured table: an .npz or SOFA file, or a mapping.
        frequency: In Hz, for a table that has several.
        rigid: The positions lie on a rigid sphere.
        ambisonics: The channels are AmbiX, and have no positions.
        elevation: The sources' elevation in degrees, or None to estimate it.
        forward_backward: Give a classical method the forward-backward average.
        subarray: Give a classical method the covariance smoothed over this many sensors.
        count_rule: How a classical method counts: mdl or aic.
        grid_step: Confine bartlett, mvdr or music to a grid of this many degrees over `fov`.
        code: Python files to run, which define a model's own network or label.
        readout: How a model's label is read: a readout's name, FILE.py:FUNCTION or a function.
    """
    matrices = as_array(r, "r")
    require_square(matrices)
    array = _Array(spacing, positions, response, frequency, rigid, ambisonics)
    manifold = array.manifold(matrices.shape[-1], fov, elevation)
    request = Request(sources, equal_power, forward_backward, subarray, count_rule, grid_step)
    estimator = Estimator(method_for(method, code, readout), request)
    result = estimator(manifold, matrices, whole_number(snapshots, "snapshots", 1))
    if fov is None and has_grating_lobes(manifold) and _has_aliases(result):
        message = "the sensors are so far apart that the angles are ambiguous; give fov"
        warnings.warn(message, AmbiguityWarning, stacklevel=2)
    return result


def method_for(
    choice: MethodChoice, code: Files | None = None, readout: Readout | None = None
) -> Method:
    """One from the table, a user's function, or a trained model."""
    choice = "auto" if choice is None else choice
    if callable(choice):
        method = _own(choice, getattr(choice, "__name__", "the method"))
    elif not isinstance(choice, str | os.PathLike):
        raise InputError(f"method must be a name, a path or a function, not {choice!r}")
    elif isinstance(choice, str) and choice in METHODS:
        method = METHODS[choice]
    elif names_a_function(reference := os.fspath(choice)):
        method = _own(function_named(reference), function_name(reference))
    else:
        return _learned(Path(choice), code, readout)
    if code or readout:
        raise InputError(f"{'code' if code else 'readout'} applies to a model's file only")
    return method


def _own(function: Callable[..., Any], name: str) -> Method:
    return Method("custom", UserMethod(function, name), thread_safe=False)


def _learned(path: Path, code: Files | None, readout: Readout | None) -> Method:
    if not path.is_file():
        raise InputError(
            f"method must be one of {', '.join(METHODS)}, FILE.py:FUNCTION or a model's file, "
            f"not '{path}'"
        )
    try:
        from sigdoa.learning.prediction import model_angles, model_in, require_array
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise InputError("a trained model needs PyTorch: pip install 'sigdoa[learning]'") from None
    files = [code] if isinstance(code, str | os.PathLike) else code or []
    model = model_in(path, [Path(file) for file in files])

    def directions(problem: Problem, request: Request) -> Batch:
        require_array(model, problem.manifold)
        angles = model_angles(model, problem.covariance, problem.values, request.sources, readout)
        return problem.space.from_degrees(angles)

    return Method("saved", directions)


def _has_aliases(result: Estimate) -> bool:
    """Exact ones, which takes no deviations to know."""
    found = result.directions[~np.isnan(result.directions[..., 0])]
    certain = np.zeros((len(found), *[result.manifold.space.dimensions] * 2))
    return not np.isnan(aliases(result.manifold, found, certain)).all()


class _Array(NamedTuple):
    spacing: float | None
    positions: ArrayLike | None
    response: Response | None
    frequency: float | None
    rigid: bool
    ambisonics: bool

    @property
    def ways(self) -> int:
        """In how many it is given."""
        return sum(way is not None for way in self[:3]) + bool(self.ambisonics)

    def manifold(
        self, sensors: int | None, fov: Any = None, elevation: float | None = None
    ) -> Manifold:
        if self.ways != 1:
            raise InputError(
                "give either spacing or positions, in wavelengths, or response or ambisonics"
            )
        if (self.rigid and self.positions is None) or (self.frequency and self.response is None):
            raise InputError("rigid goes with positions, and frequency with response")
        if fov is not None:
            ends = as_array(fov, "fov")
            if ends.shape != (2,) or ends.dtype.kind == "c":
                raise InputError(f"fov must be (low, high) in degrees, not {fov}")
            fov = tuple(ends.tolist())
        if elevation is not None:
            elevation = real_number(elevation, "elevation")
        if self.response is not None:
            table = read_response(self.response)
            hertz = None if self.frequency is None else positive_number(self.frequency, "frequency")
            return at_frequency(table, sensors or table.sensors, hertz, fov, elevation)
        if self.ambisonics:
            return spheres.ambisonics(sensors or 4, fov, elevation)
        if self.positions is None:
            if elevation is not None:
                raise InputError(NO_ELEVATION)
            return uniform_line(sensors or 16, positive_number(self.spacing, "spacing"), fov)
        points = as_array(self.positions, "positions")
        if sensors is not None and points.shape[:1] != (sensors,):
            raise InputError(
                f"positions needs a row for each of the {sensors} sensors, not {list(points.shape)}"
            )
        return (spheres.rigid_sphere if self.rigid else points_at)(points, fov, elevation)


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
    response: Response | None = None,
    frequency: float | None = None,
    rigid: bool = False,
    ambisonics: bool = False,
    elevation: ArrayLike | None = None,
    range: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """The stochastic Cramér-Rao bound on each angle's standard deviation, in degrees.

    It is [..., K] if the array measures one angle, and otherwise [..., K, 2] for azimuth and
    elevation. With `range`, that last axis gains the bound on the range.

    Args:
        snr_db: Per source and sensor; it broadcasts against `angles`.
        sensors, spacing: Of a uniform line, by default 16 at half a wavelength.
        correlation: The real coefficient between every two sources, at the first sensor.
        model: What is known of the sources: general, uncorrelated or equal_power.
        positions, response, frequency, rigid, ambisonics: Any other array, as for `estimate`.
        elevation: Of each source, by default 0. The estimator is taken not to know it.
        range: Of each source, in wavelengths, which the estimator does not know either.
    """
    given = {"angles": angles, "snr_db": snr_db, "elevation": elevation, "range": range}
    arrays = [
        np.atleast_1d(as_array(0 if v is None else v, name).real.astype(float))
        for name, v in given.items()
    ]
    try:
        azimuth, levels, height, ranges = np.broadcast_arrays(*arrays)
    except ValueError as error:
        raise InputError(
            "snr_db, elevation and range must be one number, or one per angle"
        ) from error
    if sensors is not None:
        require_sensors(sensors := whole_number(sensors, "sensors", 0))
    array = _Array(spacing, positions, response, frequency, rigid, ambisonics)
    manifold = (array if array.ways else array._replace(spacing=0.5)).manifold(sensors)
    sources = whole_number(azimuth.shape[-1], "the number of angles", 1, capacity(manifold))
    directions = directions_of(manifold.space, azimuth, None if elevation is None else height)
    if not np.isfinite(levels).all():
        raise InputError("snr_db must be finite")
    if not -1 / max(sources - 1, 1) <= correlation <= 1:
        raise InputError(f"{sources} sources cannot all have a correlation of {correlation}")
    snapshots = whole_number(snapshots, "snapshots", 1)
    space, columns = manifold.space, 1 + (manifold.space.dimensions > 1)
    if (
        response is not None
        and (space.distance(directions, space.confined(directions)) > 1e-6).any()
    ):
        raise InputError("the table does not cover those directions")
    if range is not None:
        if (
            not (near := near_field(manifold))
            or not (ranges > near.scale / near.space.nearest).all()
        ):
            raise InputError(
                "a range needs four or more points in free space, and must lie outside them"
            )
        manifold, directions = (
            near,
            near.space.joined(directions, near.scale / ranges[..., np.newaxis]),
        )
        columns += 1
    shape = (*azimuth.shape, columns) if columns > 1 else azimuth.shape
    if not azimuth.size:
        return np.empty(shape)
    directions = directions.reshape(-1, *directions.shape[-2:])
    with np.errstate(all="ignore"):
        bounds = cramer_rao(
            manifold, directions, levels.reshape(-1, sources), snapshots, correlation, model
        )
    return bounds[..., :columns].reshape(shape)
