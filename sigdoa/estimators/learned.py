"""Directions from an HMC-ViT that the pipeline trained."""

import math

from torch import Tensor

from sigdoa.errors import InputError
from sigdoa.estimators.problem import Problem
from sigdoa.model.array import to_omega
from sigdoa.networks.trained import TrainedModel
from sigdoa.readouts import READOUTS, SOURCES


def require_match(model: TrainedModel, sensors: int, spacing: float, sources: int | None) -> None:
    array = model.array
    if sensors != array.sensors or not math.isclose(spacing, array.spacing, rel_tol=1e-3):
        raise InputError(
            f"the model was made for another array: {array.sensors} sensors {array.spacing:g} "
            f"wavelengths apart, not {sensors} sensors {spacing:.4g} apart"
        )
    if sources not in (None, SOURCES):
        raise InputError(f"the model finds exactly {SOURCES} sources, not {sources}")


def learned(model: TrainedModel, problem: Problem) -> Tensor:
    """Omega [B, 2]. The covariance is put at the unit noise power that raw input assumes."""
    noise = problem.values[:, :-SOURCES].mean(-1)
    curves = model.curves(problem.covariance / noise[:, None, None])
    readout = "crossings" if model.training["off_grid"] and model.label.cumulative else "peaks"
    angles = READOUTS[readout].angles(curves, model.label, model.array.fov)
    return to_omega(angles, problem.band.spacing)
