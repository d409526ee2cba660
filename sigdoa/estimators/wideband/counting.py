"""Counting wideband sources: which peaks are sources, and which are echoes or noise."""

import numpy as np

from sigdoa.estimators.result import Details, Estimate
from sigdoa.estimators.wideband.bins import Bins
from sigdoa.estimators.wideband.fitting import MixtureFit, growing_fits, refined
from sigdoa.estimators.wideband.mixture import Mixture, bin_ratios
from sigdoa.support.batches import Batch
from sigdoa.support.linalg import adjoint, squared

MOST_SOURCES = 8

# These lie between what simulated sources give, and what their echoes and diffuse noise give.
_EXCESS, _SIGMAS = 0.04, 5  # of a direction's mean match over chance
_OWNED = 0.2  # share of a source's bins that outnumber every other source's in their frame
_FAINTEST, _PEER = 0.04, 0.25  # gains, as shares of the largest
_EVIDENCE = 30  # nats, at the bins' typical weight
_APART = 2.5  # steps of the search
_EXPLAINED = (0.15, 0.5)  # share of the coherence, for steady sounds and for onsets
_TONE_EXPLAINED, _FEW_BINS = 0.7, (6, 24)  # that share for up to 6 bins, which fades by 24
_AMBIGUOUS = 0.9  # share of a source's gain
_SURE = 30  # the likelihood ratio from which a bin is counted as a source's


def find(exact: Bins, sources: int | None) -> Estimate:
    bins, kept = exact.loaded(), None
    mixture, manifold = Mixture(bins), bins.search.manifold
    steps = 1 if sources else 2  # a source that is being judged must be placed well first
    for fit in growing_fits(mixture, sources or MOST_SOURCES, steps):
        if not (sources or (_distinct(bins, fit) if kept else _above_noise(exact, fit))):
            break
        kept = fit
    if kept is None:
        coherence = np.average(_coherence(exact), weights=exact.weights.sum(1) + 1e-30)
        return Estimate.nothing(manifold, fits=coherence < 2 * _EXCESS)
    fit = refined(mixture, kept.directions, 3 - steps)
    matches = bins.matches(fit.directions)
    if sources:
        fits = _above_noise(exact, fit) and _distinct(bins, fit)
    else:
        fits = len(fit.gains) < MOST_SOURCES
    fits &= _is_planar(bins, matches)
    # In the bins that a source holds, its match is (M SNR + 1) / (M SNR + M).
    held = bins.weights.reshape(-1, 1) * _membership(matches, manifold.sensors) + 1e-30
    match = (held * matches).sum(0) / held.sum(0)
    snr = np.maximum(match - 1 / manifold.sensors, 1e-3) / np.maximum(1 - match, 1e-6)
    directions, ambiguous = manifold.space.confined(fit.directions), _ambiguous(mixture, fit)
    details = Details(fit.covariance, 10 * np.log10(snr), fits, ambiguous=ambiguous)
    return Estimate(manifold, directions, details).ascending()


def _membership(matches: Batch, sensors: int) -> Batch:
    ratios = bin_ratios(matches, sensors)
    return ratios / (ratios.sum(1, keepdims=True) + _SURE)


def _above_noise(bins: Bins, fit: MixtureFit) -> bool:
    """In noise that is whitened, a match follows the beta distribution B(1, M - 1)."""
    weights, sensors = bins.weights.ravel(), bins.search.manifold.sensors
    total = weights.sum() + 1e-30
    excess = (weights @ bins.matches(fit.directions) / total * sensors - 1) / (sensors - 1)
    chance = np.sqrt(weights @ weights / (sensors**2 - 1)) / total
    return bool(excess.max() > _EXCESS + _SIGMAS * chance)


def _distinct(bins: Bins, fit: MixtureFit) -> bool:
    """An echo sounds only while its source does, whereas a talker has frames of their own.

    Steady sources share every frame, so those must be of like strength and well apart.
    """
    manifold, weights = bins.search.manifold, bins.weights.ravel()
    sensors, matches = manifold.sensors, bins.matches(fit.directions)
    periods = bins.frames.ravel() // 2
    votes = np.array([np.bincount(periods, weights * m) for m in _membership(matches, sensors).T])
    rivals = (votes * (1 - np.eye(len(votes)))[..., np.newaxis]).max(1)
    owned = np.maximum(votes - rivals, 0).sum(1) > _OWNED * votes.sum(1)
    distances = manifold.space.distance(fit.directions[:, np.newaxis], fit.directions)
    alone = (distances < _APART * bins.search.step).sum(1) == 1
    least = np.where(owned, _FAINTEST, np.where(alone, _PEER, np.inf))
    evident = fit.gains * weights.sum() > _EVIDENCE * (weights @ weights)
    placed = fit.covariance.trace(0, 1, 2) < bins.search.step**2
    return len(votes) == 1 or bool(
        (evident & placed & (fit.gains >= least * fit.gains.max())).all()
    )


def _coherence(bins: Bins) -> Batch:
    """The mean excess match between two bins of one frequency, whatever their wavefronts, [F]."""
    weights, sensors = bins.weights, bins.vectors.shape[-1]
    scatter = adjoint(bins.vectors) @ (bins.vectors * weights[..., np.newaxis])
    own, total = (weights**2).sum(1), weights.sum(1)
    match = (squared(scatter).sum((1, 2)) - own) / (total**2 - own + 1e-20)
    return (match * sensors - 1) / (sensors - 1)


def _is_planar(bins: Bins, matches: Batch) -> bool:
    """Whether these plane waves give most of `_coherence`, above all at high frequencies.

    That is where a wrong array shows. A steady sound's echoes are coherent too, and take a share.
    They average out only over many bins, so a few tones must be plane on their own.
    """
    weights, sensors = bins.weights, bins.vectors.shape[-1]
    total = weights.sum(1) + 1e-30
    match = np.vecmat(weights, matches.reshape(*weights.shape, -1)) / total[:, np.newaxis]
    excess = np.maximum(match * sensors - 1, 0) / (sensors - 1)
    emphasis, least = total * bins.frequencies**2, np.interp(bins.onset_share, (0, 1), _EXPLAINED)
    occupied = total.sum() ** 2 / (total @ total)
    least = max(least, np.interp(occupied, _FEW_BINS, (_TONE_EXPLAINED, 0)))
    return bool(emphasis @ (excess**2).sum(1) > least * (emphasis @ _coherence(bins)))


def _ambiguous(mixture: Mixture, fit: MixtureFit) -> Batch:
    """Whether a peak of the search, across a valley from a source, would do about as well, [K]."""
    search, found = mixture.bins.search, []
    for direction, others in zip(fit.directions, fit.others.T, strict=True):
        gains = mixture.scan(others, stride=3)
        distances = search.space.distance(search.points, direction)
        good = gains - gains.min() > _AMBIGUOUS * np.ptp(gains)
        gaps = np.diff(np.sort(np.r_[0, distances[good]]))
        found.append(gaps.max(initial=0) > _APART * search.step)
    return np.array(found)
