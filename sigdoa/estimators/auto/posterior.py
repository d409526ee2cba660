"""From a model's mode to the sources that are reported, each with its uncertainty."""

from functools import lru_cache

import numpy as np

from sigdoa.estimators.auto.prior import Prior
from sigdoa.estimators.auto.ridge import pair_posterior
from sigdoa.estimators.descent import propose
from sigdoa.model.bounds import own_blocks
from sigdoa.model.layout import gaps
from sigdoa.model.likelihood import Linearisation
from sigdoa.model.manifold import Manifold
from sigdoa.model.misfit import ImperfectMisfit, Misfit
from sigdoa.support.batches import Batch, pick
from sigdoa.support.linalg import adjoint, diagonal, identity, inverse, squared

_UNEVEN_ERRORS = 2.2
_ECHO_PULL = 3
_DOUBTFUL_RATIO = 0.25  # deviation of a pair's log power ratio from which its ridge matters


def coherent_paths(fit: Linearisation, snapshots: int) -> Batch:
    """How many sources add next to no signal of their own to the others', [B]."""
    copies = squared(diagonal(fit.factor)) < 0.1 * squared(fit.factor).sum(-1)
    return np.maximum(copies.sum(-1), fit.model.sources - snapshots)


def posterior(
    fit: Linearisation, misfit: Misfit, prior: Prior, precisions: Batch, echo: Batch
) -> tuple[Batch, Batch, Batch]:
    """Directions [B, K, C], their covariances [B, K, D, D], and powers [B, K].

    `echo` [B] marks errors that look like a wave nearby, which pulls more than chance does.
    """
    model, manifold = fit.model, fit.model.manifold
    if isinstance(misfit, ImperfectMisfit):
        misfit = misfit.with_errors(
            np.where(echo, _ECHO_PULL, 1)[:, None, None]
            * _unevenness(manifold)
            * _student_factor(fit, misfit.snapshots)
        )
    snapshots = misfit.effective_snapshots[:, np.newaxis]
    information = snapshots[..., np.newaxis] * fit.information(misfit.weights)
    diagonal(information)[...] += precisions
    score = snapshots * fit.score(misfit.residual) - precisions * fit.parameters[:, : model.size]

    _, gradient, hessian = prior.of_pairs
    hessian = hessian + information + prior.breadth
    last = propose(misfit.cost, score - gradient, hessian, manifold, model.sources).step
    directions = model.directions_in(model.moved(fit.parameters, last))
    covariance = own_blocks(
        inverse(information + prior.breadth), model.sources, manifold.space.dimensions
    )

    # The power in these very snapshots, which with few of them is far from the model's.
    signal = fit.whitener @ fit.steering @ fit.factor
    drawn = fit.factor + fit.factor @ (adjoint(signal) @ misfit.residual @ signal)
    power = np.maximum(np.vecdot(fit.factor, drawn).real, 1e-30)
    luck = (squared(fit.factor).sum(-1) / power).clip(0.1, 100)
    noise_freedom = misfit.snapshots * max(manifold.sensors - model.sources, 1)
    covariance *= (luck * (1 + (model.sources + 1) / noise_freedom))[..., np.newaxis, np.newaxis]
    if model.sources > 1 and not (model.correlated or prior.equal_power):
        _along_ridges(prior, score, information, directions, covariance, power)
    return directions, covariance, power


@lru_cache(maxsize=16)
def _unevenness(manifold: Manifold) -> float:
    """The factor on ε² for errors that are not spread evenly, and so turn a direction more.

    Errors of phase alone count twice. Coupling gathers at the array's edges, where it has most
    leverage, and its parts from each of a sensor's neighbours add up there.
    """
    if (baselines := manifold.baselines) is None:
        return _UNEVEN_ERRORS
    distances = gaps(baselines[:, 0])
    return max(_UNEVEN_ERRORS, float((distances < 1.5 * distances.min()).sum(-1).mean()))


def _student_factor(fit: Linearisation, snapshots: int) -> Batch:
    """n / (n - p - 1), as ε² comes from n numbers of which the sources have absorbed p."""
    sensors, copies = fit.model.manifold.sensors, coherent_paths(fit, snapshots)
    rank = np.clip(fit.model.sources - copies, 1, sensors)
    numbers = rank * (2 * sensors - rank - 1)
    absorbed = fit.model.directions.stop + 2 * copies
    return (numbers / np.maximum(numbers - absorbed - 1, 1))[:, np.newaxis, np.newaxis]


def _along_ridges(
    prior: Prior,
    score: Batch,
    information: Batch,
    directions: Batch,
    covariance: Batch,
    power: Batch,
) -> None:
    """Replace the last three where the power ratio to a neighbour in the beam is in doubt."""
    model, manifold = prior.model, prior.model.manifold
    rows, own = np.nonzero(prior.separations.min(-1) < 1)
    if not len(rows):
        return
    other, each = prior.separations.argmin(-1)[rows, own], np.arange(len(rows))
    separation = prior.separations[rows, own, other] * manifold.beamwidth
    axis = prior.offsets[rows, own, other] / separation[:, np.newaxis]
    # The slopes of (x₁, x₂, ρ) by the parameters.
    slopes = np.zeros((len(rows), 3, model.size))
    places = np.arange(model.directions.stop).reshape(model.sources, -1)
    for row, source, sign in (0, own, 1), (1, other, -1):
        along = (axis[:, np.newaxis] @ prior.tangents[rows, source])[:, 0]
        slopes[each[:, np.newaxis], row, places[source]] = along
        slopes[each, 2, model.powers.start + source] = sign
    diagonal(information)[...] *= 1 + 1e-12
    gain = slopes @ inverse(information)[rows]
    spread, step = gain @ slopes.swapaxes(1, 2), np.matvec(gain, score[rows])
    ratio = np.vecdot(slopes[:, 2], prior.parameters[rows, : model.size])

    doubtful = np.flatnonzero(spread[:, 2, 2] > _DOUBTFUL_RATIO**2)
    pair = pair_posterior(
        manifold.beamwidth, *(x[doubtful] for x in (separation, ratio, step, spread))
    )
    usable = np.isfinite(pair.variance) & (np.abs(pair.shift) < manifold.beamwidth)
    doubtful, (shift, variance, share) = doubtful[usable], (part[usable] for part in pair)
    rows, own, other, separation = (x[doubtful] for x in (rows, own, other, separation))
    along = pick(slopes[doubtful, 0], places[own])
    directions[rows, own] = manifold.space.moved(
        model.directions_in(prior.parameters)[rows, own], shift[:, np.newaxis] * along
    )
    lengthwise = along[:, :, np.newaxis] * along[:, np.newaxis]
    across = identity(manifold.space.dimensions) - lengthwise
    # Sideways, a source swings about the pair's centre, and further the further out it may lie.
    arm = separation / (1 + np.exp(ratio[doubtful]))
    lever = np.maximum(((arm - shift) ** 2 + variance) / arm**2, 1)[:, np.newaxis, np.newaxis]
    covariance[rows, own] = lever * across @ covariance[rows, own] @ across
    covariance[rows, own] += variance[:, np.newaxis, np.newaxis] * lengthwise
    power[rows, own] = share * (power[rows, own] + power[rows, other])
