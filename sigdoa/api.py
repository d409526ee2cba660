"""The public functions. They take NumPy arrays or tensors, and return NumPy arrays."""

import os
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.estimators import inputs
from sigdoa.estimators.auto.estimator import auto
from sigdoa.estimators.batching import Estimator, run_batch
from sigdoa.estimators.learned import learned, require_match
from sigdoa.estimators.methods import CLASSICAL, COUNT_RULES, Classical
from sigdoa.estimators.result import Estimate
from sigdoa.estimators.spectral import SPECTRA
from sigdoa.model.array import angle_grid, to_omega
from sigdoa.model.band import Band
from sigdoa.model.bounds import cramer_rao
from sigdoa.model.covariance import sample_covariance
from sigdoa.networks.trained import TrainedModel


class AmbiguityWarning(UserWarning):
    """The spacing is above half a wavelength, and no field of view settles the aliases."""


def covariance(x: ArrayLike | Tensor) -> NDArray[np.complex128]:
    """The sample covariance of snapshots: [..., M, N] -> [..., M, M]. The mean is not removed."""
    snapshots = inputs.as_tensor(x, "x")
    if snapshots.ndim < 2 or not snapshots.shape[-1]:
        raise InputError(f"snapshots are [..., sensors, snapshots], not {list(snapshots.shape)}")
    try:
        inputs.require_sensors(snapshots.shape[-2])
    except InputError as error:
        raise InputError(f"{error}; snapshots are [..., sensors, snapshots]") from None
    return sample_covariance(snapshots).cpu().numpy()


def estimate(
    r: ArrayLike | Tensor,
    snapshots: int,
    spacing: float,
    sources: int | None = None,
    method: str | os.PathLike[str] = "auto",
    fov: tuple[float, float] | None = None,
    equal_power: bool = False,
    *,
    forward_backward: bool = False,
    subarray: int | None = None,
    count_rule: str = "mdl",
    grid_step: float | None = None,
) -> Estimate:
    """Find the sources in covariances `r` [..., M, M], on the device that holds them.

    Args:
        snapshots: How many independent snapshots each covariance was formed from.
        spacing: The distance between sensors, in wavelengths.
        sources: How many there are, or None to count them.
        method: auto, bartlett, mvdr, music, root_music, esprit, ml, or a trained model's path.
        fov: (low, high) degrees, or None for all that the spacing leaves unambiguous.
        equal_power: Tell `auto` that the sources have the same power.
        forward_backward: Give a classical method the forward-backward average.
        subarray: Give a classical method the covariance smoothed over this many sensors.
        count_rule: How a classical method counts: mdl or aic.
        grid_step: Confine bartlett, mvdr or music to a grid of this many degrees over `fov`.
    """
    matrices = inputs.as_tensor(r, "r")
    inputs.require_square(matrices)
    if not matrices.numel():
        raise InputError("the batch of covariances is empty")
    sensors = matrices.shape[-1]
    snapshots = inputs.whole_number(snapshots, "snapshots", 1)
    band = Band.of(inputs.positive_number(spacing, "spacing"), fov)
    if subarray is not None:
        subarray = inputs.whole_number(subarray, "subarray", 2, sensors)
    if sources is not None:
        sources = inputs.whole_number(sources, "sources", 0)
        if sources >= (subarray or sensors):
            raise InputError(
                f"{subarray or sensors} sensors separate at most {(subarray or sensors) - 1} "
                f"sources, not {sources}"
            )
    if count_rule not in COUNT_RULES:
        raise InputError(f"count_rule must be one of {', '.join(COUNT_RULES)}, not {count_rule!r}")
    if equal_power and method != "auto":
        raise InputError("equal_power applies to the auto method only")
    if (forward_backward or subarray) and method not in CLASSICAL:
        raise InputError("forward_backward and subarray apply to the classical methods only")

    estimator: Estimator
    grid = _grid(method, grid_step, fov, spacing)
    if method == "auto":
        estimator = lambda problem: auto(problem, sources, equal_power)  # noqa: E731
    elif isinstance(method, str) and method in CLASSICAL:
        classical = Classical(method, forward_backward, subarray, count_rule, grid)
        estimator = lambda problem: (classical(problem, sources), None)  # noqa: E731
    else:
        model = _load_model(Path(method))
        require_match(model, sensors, spacing, sources)
        estimator = lambda problem: (learned(model, problem), None)  # noqa: E731

    result = run_batch(estimator, matrices, snapshots, band)
    if spacing > 0.5 and fov is None and result.ambiguous.any():
        message = f"at a spacing of {spacing:.3g} wavelengths the angles are ambiguous; give fov"
        warnings.warn(message, AmbiguityWarning, stacklevel=2)
    return result


def _grid(
    method: object, step: float | None, fov: tuple[float, float] | None, spacing: float
) -> Tensor | None:
    if step is None:
        return None
    if method not in SPECTRA or fov is None:
        raise InputError(f"grid_step needs fov, and one of the methods {', '.join(SPECTRA)}")
    step = inputs.positive_number(step, "grid_step")
    return to_omega(angle_grid(fov, step, closed=False), spacing)


def _load_model(path: Path) -> TrainedModel:
    if not path.is_file():
        names = ", ".join(["auto", *CLASSICAL])
        raise InputError(f"method must be one of {names} or a model's file, not '{path}'")
    stat = path.stat()
    revision = (stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns)
    return _kept_model(path, revision)


@lru_cache(maxsize=2)
def _kept_model(path: Path, revision: tuple[int, ...]) -> TrainedModel:
    """Loading takes several times as long as estimating from one covariance."""
    return TrainedModel.load(path)


def crb(
    angles: ArrayLike | Tensor,
    snr_db: ArrayLike | Tensor,
    sensors: int = 16,
    snapshots: int = 1000,
    spacing: float = 0.5,
    correlation: float = 0.0,
    model: str = "general",
) -> NDArray[np.float64]:
    """The stochastic Cramér-Rao bound on each angle's standard deviation: [..., K] degrees.

    Args:
        snr_db: Per source and sensor; it broadcasts against `angles`.
        correlation: The real coefficient between every two sources, at the first sensor.
        model: What is known of the sources: general, uncorrelated or equal_power.
    """
    directions = torch.atleast_1d(inputs.as_tensor(angles, "angles").double())
    levels = inputs.as_tensor(snr_db, "snr_db").to(directions)
    try:
        directions, levels = torch.broadcast_tensors(directions, levels)
    except RuntimeError as error:
        raise InputError("snr_db must be one number, or one per angle") from error
    sources = directions.shape[-1]
    inputs.require_sensors(inputs.whole_number(sensors, "sensors", 0))
    inputs.whole_number(sources, "the number of angles", 1, sensors - 1)
    if not ((directions.abs() <= 90).all() and levels.isfinite().all()):
        raise InputError("angles must lie within -90 to 90 degrees, and snr_db must be finite")
    if not -1 / max(sources - 1, 1) <= correlation <= 1:
        raise InputError(f"{sources} sources cannot all have a correlation of {correlation}")
    snapshots = inputs.whole_number(snapshots, "snapshots", 1)
    spacing = inputs.positive_number(spacing, "spacing")
    flat = directions.reshape(-1, sources), levels.reshape(-1, sources)
    bounds = cramer_rao(*flat, int(sensors), snapshots, spacing, correlation, model)
    return bounds.view(directions.shape).cpu().numpy()
