"""Checking a caller's covariances, and turning them into a `Problem`."""

import math

import numpy as np

from sigdoa.estimators.problem import Problem
from sigdoa.model.layout import require_sensors
from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.errors import InputError
from sigdoa.support.linalg import adjoint, diagonal

_HERMITIAN_TOLERANCE = 1e-4  # of the mean diagonal; enough for a matrix printed with five digits
_NEGATIVE_TOLERANCE = 1e-3
_DYNAMIC_RANGE = 1e-8


class BadCovarianceError(InputError):
    def __init__(self, fault: str, index: tuple[int, ...] = ()) -> None:
        super().__init__(f"the covariance {f'at index {list(index)} ' * bool(index)}{fault}")
        self.fault, self.index = fault, index

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.fault, self.index)


def require_square(covariance: Batch) -> None:
    if covariance.ndim < 2 or covariance.shape[-1] != covariance.shape[-2]:
        raise InputError(
            f"a covariance is [..., M, M], not {list(covariance.shape)}; "
            "if these are snapshots, pass sigdoa.covariance(x)"
        )
    require_sensors(covariance.shape[-1])


def normalised(manifold: Manifold, snapshots: int, covariance: Batch) -> tuple[Problem, Batch]:
    """Bring [B, M, M] to unit trace, and add the little noise that hides rounding errors.

    Returns the problem, and the added noise power [B, 1].
    """
    single, sensors = covariance.dtype.char in "eFf", covariance.shape[-1]
    double = covariance.astype(np.complex128, order="C")
    powers = diagonal(double)
    scale = powers.sum(-1)
    double.view(np.float64)[...] /= scale[:, np.newaxis, np.newaxis]
    asymmetry = (double - adjoint(double)).view(np.float64)
    if not (asymmetry.max() < _HERMITIAN_TOLERANCE / sensors and scale.min() > 0):
        row = int(((asymmetry.max((1, 2)) < _HERMITIAN_TOLERANCE / sensors) & (scale > 0)).argmin())
        raise BadCovarianceError(_fault(covariance[row]), (row,))
    problem = Problem.of(manifold, snapshots, double)
    if (negative := problem.values[:, 0] < -_NEGATIVE_TOLERANCE / math.sqrt(sensors)).any():
        fault = "has a negative eigenvalue, so no snapshots can give it"
        raise BadCovarianceError(fault, (int(negative.argmax()),))
    floor = 3e-7 * math.sqrt(snapshots * sensors) if single else _DYNAMIC_RANGE
    # Only rounding makes an eigenvalue negative, which shows how coarse the rounding was.
    loading = np.maximum(problem.values[:, :1] * -30, floor / sensors)
    powers += loading
    problem.values[...] += loading
    return problem, loading


def _fault(covariance: Batch) -> str:
    if not np.isfinite(covariance).all():
        return "holds NaN or infinite values"
    if not covariance.any():
        return "is all zeros"
    if not np.allclose(covariance, adjoint(covariance), rtol=_HERMITIAN_TOLERANCE, atol=0):
        return (
            "is not Hermitian; form it with the conjugate transpose, "
            "or if these are snapshots, pass sigdoa.covariance(x)"
        )
    return "has negative power on its diagonal"
