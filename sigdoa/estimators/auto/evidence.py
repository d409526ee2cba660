"""One rule for comparing models: Laplace's approximation to the evidence (MacKay, 1992).

    cost = -log likelihood at the mode + prior's cost + ½ log det(F + Λ) - ½ log det Λ + odds

F is the Fisher information and Λ the prior's precision. Costs are in nats, and the lowest wins.
"""

import math

import numpy as np

from sigdoa.estimators.auto.prior import Prior
from sigdoa.model.likelihood import Linearisation
from sigdoa.model.misfit import ImperfectMisfit, Misfit
from sigdoa.model.noise_field import field_basis
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint, diagonal, eigh, finite, identity, inverse, squared

# Prior odds in nats against a source, an imperfect array, each fault and each correlation.
SOURCE_ODDS, _IMPERFECT_ODDS, _FAULT_ODDS, _CORRELATION_ODDS = 2.8, 2.0, 0.7, 1.0
USUAL_ERROR = 0.2  # rms; the prior on a wavefront's error falls as a power law beyond it
_USUAL_UNEVENNESS, _UNEVENNESS_TAIL = 0.02, 14  # likewise for the misfit that nothing explains
SCATTERING = 1.0  # over M, the relative power of a copy that costs one nat
_CLUTTER_ODDS = 12  # leaves a source among 40 scatterers as one in nine trials of ten
_SMOOTH_SHARE = 0.3  # of the errors, that a wave can take and mean nothing
_FAINT_COPY, _SCARCE_SHARE = 0.02, 0.7  # below -17 dB, a source must halve the residual
_NARROWER = np.array([1, 10, 1e2, 1e3, 1e4, 1e8])  # factors on a precision; the last is "absent"


def evidence_cost(fit: Linearisation, misfit: Misfit, prior: Prior) -> tuple[Batch, Batch]:
    """The cost [B], and the prior precisions [B, P], narrowed for the faults that are absent."""
    model, values = prior.model, prior.parameters[:, : prior.model.size]
    cost = misfit.cost + values**2 @ prior.precisions / 2 + SOURCE_ODDS * model.sources
    cost += math.lgamma(max(model.sources, 1))  # each source is one more that noise can split
    if model.sources > misfit.snapshots:
        cost += _scarce_cost(fit)
    information = misfit.effective_snapshots[:, None, None] * fit.information(misfit.weights)
    width = prior.breadth.copy()
    diagonal(width)[...] += prior.precisions
    extra = np.zeros_like(values)
    if isinstance(misfit, ImperfectMisfit):
        cost += _IMPERFECT_ODDS + np.minimum(-np.log(misfit.weights).sum((1, 2)), _FAULT_ODDS)
        cost += 1.5 * np.log1p(misfit.variance[:, 0, 0] / USUAL_ERROR**2)
        cost += _UNEVENNESS_TAIL * np.log1p(misfit.unevenness / _USUAL_UNEVENNESS)
        # Clutter is the echo of some source. More waves always explain some of it.
        cost += _CLUTTER_ODDS * abs(model.sources - 1) * np.minimum(misfit.unevenness, 1)
        if model.correlated:
            cost += _CORRELATION_ODDS + _path_cost(fit, misfit)
        entries = [
            slice(start, start + 2) for start in range(model.mixing.start, model.mixing.stop, 2)
        ]
        ambient = model.field.start + field_basis(model.manifold).crosstalk
        faults = [model.levels, slice(model.field.start, ambient), slice(ambient, model.field.stop)]
        parts = [(fault, _FAULT_ODDS) for fault in faults]
        parts += [(entry, _CORRELATION_ODDS) for entry in entries]
        mean, covariance = values, inverse(information + width)
        for part, odds in (item for item in parts if item[0].stop > item[0].start):
            precision, own = prior.precisions[part.start], covariance[:, part, part]
            factor = _best_factor(mean[:, part], own, precision, odds)
            extra[:, part] = added = precision * (factor[:, np.newaxis] - 1)
            # The narrower prior acts as a measurement of zero, which moves the whole posterior.
            gain = added[..., None] * inverse(identity(own.shape[-1]) + added[..., None] * own)
            pull = np.matvec(gain, mean[:, part])
            cost += odds * (factor < _NARROWER[-1]) + np.vecdot(pull, mean[:, part]) / 2
            mean = mean - np.matvec(covariance[..., part], pull)
            covariance = covariance - covariance[..., part] @ gain @ covariance[:, part]
        diagonal(width)[...] += extra
    occam = np.linalg.slogdet(information + width).logabsdet - np.linalg.slogdet(width).logabsdet
    # A close pair's correlation lies on a curved ridge, along which no step to zero is valid.
    extra[:, model.mixing] = 0
    return np.fmin(cost + occam / 2, np.inf), prior.precisions + extra


def _path_cost(fit: Linearisation, misfit: ImperfectMisfit) -> Batch:
    """The prior on the powers of correlated sources, which bounds them on both sides.

    An array scatters faint copies of a source by itself, and those are errors, not echoes. Its
    errors are also partly smooth, so that a wave can take a share of them and mean nothing. And
    paths are seldom so placed that they nearly cancel at every sensor.
    """
    power = squared(fit.factor).sum(-1)
    copied = 1 - squared(diagonal(fit.factor)) / power
    faintness = SCATTERING / fit.model.manifold.sensors * power.max(-1, keepdims=True) / power
    received = squared(fit.steering @ fit.factor).sum(-1).mean(-1)
    errors = np.tril(1 - misfit.weights, -1).sum((1, 2))[:, np.newaxis]  # how many numbers
    copies = copied**2 * (faintness + _SMOOTH_SHARE * errors)
    return copies.sum(-1) + np.maximum(np.log(power.sum(-1) / received), 0) ** 2


def _scarce_cost(fit: Linearisation) -> Batch:
    """With fewer snapshots than sources, the array's faint copies look like sources in any model.

    A source adds the power p / (A^H A)⁻¹_kk to what the others could explain without it.
    """
    power = squared(fit.factor).sum(-1)
    gram = adjoint(fit.steering) @ fit.steering / fit.model.manifold.sensors
    added = power / np.abs(diagonal(inverse(gram + 1e-9 * identity(fit.model.sources))))
    faint = 1 / (1 + (added / power.max(-1, keepdims=True) / _FAINT_COPY) ** 2)
    return _SCARCE_SHARE * fit.model.manifold.sensors * faint.sum(-1)


def _best_factor(mean: Batch, covariance: Batch, precision: float, odds: float) -> Batch:
    """By which to multiply the prior precision λ of parameters with this Gaussian posterior.

    Along each of its axes, with mean m and variance e, adding Δ to λ changes the cost by
    ½ [log(1 + Δ e) + Δ m² / (1 + Δ e) - log(1 + Δ / λ)] (Tipping and Faul, 2003).
    """
    variances, axes = eigh(finite(covariance))
    means = mean[:, np.newaxis] @ axes
    added = precision * (_NARROWER[:, np.newaxis] - 1)
    widening = 1 + added * np.abs(variances[:, np.newaxis])
    change = (np.log(widening / _NARROWER[:, np.newaxis]) + added * means**2 / widening).sum(-1) / 2
    return _NARROWER[(change + odds * (_NARROWER[-1] > _NARROWER)).argmin(-1)]
