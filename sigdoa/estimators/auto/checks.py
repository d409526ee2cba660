"""What a fitted model's residual says: whether to look further, and whether to trust it."""

import math

import numpy as np

from sigdoa.estimators.auto.evidence import SCATTERING
from sigdoa.estimators.auto.posterior import coherent_paths
from sigdoa.model import chance
from sigdoa.model.likelihood import Linearisation
from sigdoa.model.misfit import ImperfectMisfit, Misfit, chi_squared_limit
from sigdoa.model.scan import scanner
from sigdoa.support.batches import Batch, pick
from sigdoa.support.linalg import adjoint, eigh, finite, squared

_MISFIT_SIGMAS = 2.9  # from which a richer model is fitted; its evidence still has to win
_SPLIT_SIGMAS = _CORRELATION_SIGMAS = 2.2
_SOURCE_GAIN = 3.0  # nats beyond the log(beams) that the highest peak of noise gains
_LARGE_SHARE = 0.15  # of a residual: one of six equal sources that a model lacks
_ECHOED_SOURCES = 4
_BESIDE = 1.5  # beamwidths within which an echo pulls a direction most
LARGE_ERROR = 0.3  # rms, at which errors hold a tenth of a wavefront's power

_CHANCE = 0.02  # that unknown phases pass for a plane wave
_USUAL_PHASE = math.radians(6)  # rms, which is trusted even if chance could do as well
_GROSS_PHASE, _GROSS_FACTOR = 0.5, 6  # radians, and times the median: four Gaussian deviations
DISPERSED = 2  # the dispersion at which the misfit equals the sampling error
_FEWEST_SNAPSHOTS = 4  # that a dispersion may leave, for deviations to mean anything
_CLUTTER_SIGMAS = 3


def explained(fit: Linearisation, misfit: Misfit) -> Batch:
    """Whether sampling alone explains the residual, by John's test (1971), [B].

    The signal's own block and its block with the noise are also tested apart. They are small, but
    they are where correlation and sensor errors show.
    """
    sensors, rank = fit.model.manifold.sensors, fit.model.rank
    energy = misfit.snapshots * squared(misfit.residual)
    blocks = [
        (energy.sum((1, 2)), sensors**2 - fit.model.size),
        (2 * energy[:, rank:, :rank].sum((1, 2)), 2 * rank * (sensors - rank)),
        (2 * np.tril(energy[:, :rank, :rank], -1).sum((1, 2)), rank * (rank - 1)),
    ]
    limits = [chi_squared_limit(max(freedom, 1), _MISFIT_SIGMAS) for _, freedom in blocks]
    return np.logical_and.reduce(limits > np.array([found for found, _ in blocks]).T, axis=-1)


def uncorrelated(fit: Linearisation, misfit: ImperfectMisfit) -> Batch:
    """Whether sampling and errors explain the signal's own block, where correlation shows, [B]."""
    rank = fit.model.rank
    shares = np.tril(misfit.weights * squared(misfit.root[..., :rank]), -1)[:, :rank].sum((1, 2))
    limit = chi_squared_limit(max(rank * (rank - 1), 1), _CORRELATION_SIGMAS)
    return 2 * misfit.effective_snapshots * shares < limit


def next_source(fit: Linearisation, misfit: Misfit) -> tuple[Batch, Batch, Batch]:
    """The directions with the best one added, whether it is worth a fit, and whether it is evident.

    With all else held, a source from a gains N (x - log(1 + x)), where x = a^H W^H E W a / |W a|².
    """
    manifold, whitener = fit.model.manifold, fit.whitener
    scan, back = scanner(manifold), adjoint(whitener)
    excess = scan(back @ misfit.residual @ whitener) / scan(back @ whitener)
    place = scan.peaks(excess, 1)
    best = np.maximum(scan.highest(excess), 0)
    gain = misfit.effective_snapshots * (best - np.log1p(best))
    evident, large = (
        gain > math.log(manifold.beams) + _SOURCE_GAIN,
        best > _LARGE_SHARE * manifold.sensors,
    )
    directions = np.concatenate([fit.model.directions_in(fit.parameters), place], axis=1)
    return directions, evident | large, evident & large


def split_source(fit: Linearisation, misfit: Misfit) -> tuple[Batch, Batch]:
    """The directions with the most doubtful one parted in two, and whether it is worth a fit.

    Parting a source of power p by ±h adds p h² d d^H to R, where d is the derivative of a.
    """
    model, manifold, batch = fit.model, fit.model.manifold, len(fit.parameters)
    directions = model.directions_in(fit.parameters)
    if not model.sources:
        return np.full((batch, 1, directions.shape[-1]), np.nan), np.zeros(batch, bool)
    own = (fit.whitener @ fit.steering).swapaxes(1, 2)[..., np.newaxis]  # [B, K, M, 1]
    slopes = (fit.whitener @ fit.derivatives).reshape(batch, manifold.sensors, model.sources, -1)
    slopes = slopes.swapaxes(1, 2)
    slopes = slopes - own @ (adjoint(own) @ slopes) / squared(own).sum(2, keepdims=True)
    excess, axes = eigh(finite((adjoint(slopes) @ misfit.residual[:, None] @ slopes).real))
    axis = axes[..., -1]
    length = squared(np.matvec(slopes, axis)).sum(-1)
    score = finite(excess[..., -1] / length)
    chosen = score.argmax(-1, keepdims=True)
    noise = misfit.effective_snapshots[:, np.newaxis] ** -0.5
    spread = np.maximum(score, noise) / (length * squared(fit.factor).sum(-1))
    half = np.minimum(np.sqrt(spread), manifold.beamwidth / 3)[..., np.newaxis] * axis
    centre, half = pick(directions, chosen), pick(half, chosen)
    parted = np.concatenate([directions, manifold.space.moved(centre, half)], axis=1)
    parted[np.arange(batch), chosen[:, 0]] = manifold.space.moved(centre, -half)[:, 0]
    return parted, score.max(-1) > _SPLIT_SIGMAS * noise[:, 0]


def hides_echo(fit: Linearisation, misfit: ImperfectMisfit) -> tuple[Batch, Batch]:
    """Whether a wavefront's errors may be more waves, and whether one lies beside a source, [B].

    A wave that holds a share x of errors in n dimensions gains -n log(1 - x). It is worth a fit if
    that exceeds what the prior charges for so faint a copy.
    """
    manifold, rank = fit.model.manifold, fit.model.rank
    if rank in (0, manifold.sensors):
        return (np.zeros(len(fit.parameters), bool),) * 2
    scan, rest = scanner(manifold), fit.whitener[:, rank:]
    norm = scan(adjoint(rest) @ rest)
    norm += 1e-6 * norm.max(-1, keepdims=True)
    shares, powers = np.zeros((2, *norm.shape))
    for column in range(min(rank, _ECHOED_SOURCES)):
        errors = misfit.root[:, rank:, column : column + 1]
        wave = adjoint(rest) @ errors
        real = 1 - misfit.weights[:, -1:, column]  # as against sampling noise
        held = real * scan(wave @ adjoint(wave)) / norm
        shares, powers = (
            np.maximum(shares, held / squared(errors).sum(1)),
            np.maximum(powers, held / norm),
        )
    share, limit = scan.highest(shares), math.log(manifold.beams) + _SOURCE_GAIN
    gains = -(manifold.sensors - rank) * np.log1p(-np.minimum(shares, 0.999))
    charge = (
        SCATTERING / manifold.sensors * squared(fit.factor).sum(-1).max(-1, keepdims=True) / powers
    )
    evident, worth = scan.highest(gains) > limit, scan.highest(gains - np.abs(charge)) > limit
    large = (misfit.variance[:, 0, 0] > LARGE_ERROR**2) & (share > _LARGE_SHARE)
    distance = manifold.space.distance(
        scan.peaks(shares, 1), fit.model.directions_in(fit.parameters)
    )
    beside = distance.min(-1) < _BESIDE * manifold.beamwidth
    # In few dimensions, a wave that is free to move fits any smooth error, such as coupling.
    pulling = evident & beside & (manifold.sensors - rank > 2 * manifold.space.dimensions)
    return worth | large | pulling, pulling


def trustworthy(fit: Linearisation, misfit: Misfit, covariance: Batch) -> Batch:
    """Whether the model could have been refuted, and was not, [B]."""
    model, sensors = fit.model, fit.model.manifold.sensors
    copies = coherent_paths(fit, misfit.snapshots)
    # M / 2 coherent paths can imitate a wrong wavefront. Two sensors can check nothing anyway.
    testable = ((copies == 0) | (2 * (copies + 1) < sensors)) & np.isfinite(misfit.cost)
    testable &= not model.correlated or model.sources < max(sensors - 1, 3)  # those fit anything
    if not isinstance(misfit, ImperfectMisfit):
        return testable
    # What nothing explains may hide sources, so the strongest must stand well above it.
    above_clutter = fit.strengths[:, 0] > _CLUTTER_SIGMAS * np.sqrt(misfit.unevenness)
    enough = misfit.effective_snapshots > _FEWEST_SNAPSHOTS
    testable &= (misfit.dispersion[:, 0, 0] < DISPERSED) | (above_clutter & enough)
    if not model.sources:
        return testable

    # A field can stand in for a crowd of sources, of which a faint one would be just a ripple.
    assert fit.shape is not None
    field = np.sqrt(2 * squared(np.tril(fit.shape.whole, -1)).sum((1, 2)) / sensors)
    strongest = sensors * squared(fit.factor).sum(-1).max(-1) / fit.noise[:, 0, 0]
    testable &= strongest > _CLUTTER_SIGMAS * field

    signal = fit.steering @ fit.factor
    phases = np.angle(np.vecdot(signal, covariance @ signal))
    variance = -np.log(squared(np.exp(1j * phases).mean(-1)))
    real = np.minimum(misfit.variance[:, 0, 0] / (variance + 1e-30), 1)  # as against sampling noise
    sizes = np.abs(phases) * np.sqrt(real)[:, np.newaxis]
    miswired = sizes.max(-1) > np.maximum(_GROSS_PHASE, _GROSS_FACTOR * np.median(sizes, -1))
    manifold, errors, phase_errors = model.manifold, misfit.variance[:, 0, 0], real * variance
    single = chance.of_random_phases(manifold, phase_errors) < math.log(_CHANCE)
    several = chance.of_random_vector(manifold, copies + 1, errors) < math.log(_CHANCE)
    planar = np.where(copies > 0, several, single | (phase_errors < _USUAL_PHASE**2))
    return testable & planar & ~miswired & (errors < 1)
