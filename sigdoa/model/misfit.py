"""How far a sample covariance is from a model, given that real wavefronts are not quite plane.

An imperfect array turns the signal H into (I + G) H, where G has independent entries of variance
ε² / M (Viberg and Swindlehurst, 1994). A wavefront then has an error of relative size ε, which
is alike for directions within a beam. G is integrated out, and ε is learned from the data.

In the model's eigenvectors, let W R̂ W^H = L L^H. Sampling alone makes the entries of L independent
with variance 1 / N (Goodman, 1963). G adds k_ij ε² / M to that, where W's rows w give

    k_ij = |w_i|² |H H^H w_j^H|² + |w_j|² |H H^H w_i^H|².

Whatever else the model lacks multiplies the sampling variance by a dispersion φ, which is learned
too (Nelder and Pregibon, 1987). With ε = 0 and φ = 1, this is exactly the Wishart likelihood.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sigdoa.model.likelihood import Linearisation
from sigdoa.support.batches import Batch
from sigdoa.support.lazy import lazy
from sigdoa.support.linalg import adjoint, cholesky, diagonal, identity, inverse, squared

_SCORING_STEPS = 3


@dataclass(frozen=True)
class Misfit:
    """On an ideal array."""

    snapshots: int
    whitened: Batch  # [B, M, M], W R̂ W^H
    cost: Batch  # [B], the negative log likelihood in nats, from that of a perfect fit

    @lazy
    def residual(self) -> Batch:
        """What sampling has to explain, [B, M, M]."""
        return self.whitened - identity(self.whitened.shape[-1])

    @property
    def weights(self) -> Batch | float:
        """Sampling's share in the variance of each entry in the signal's columns, [B, M, r]."""
        return 1.0

    @property
    def effective_snapshots(self) -> Batch:
        """N / φ, [B]."""
        return np.full(len(self.cost), float(self.snapshots))


@dataclass(frozen=True)
class ImperfectMisfit(Misfit):
    root: Batch  # [B, M, M], L
    strengths: Batch  # [B, 1, r]
    sensitivity: Batch  # [B, M, r], N k / M
    variance: Batch  # [B, 1, 1], ε²
    dispersion: Batch  # [B, 1, 1], φ

    @lazy
    def weights(self) -> Batch:
        return self.dispersion / (self.dispersion + self.variance * self.sensitivity)

    @property
    def effective_snapshots(self) -> Batch:
        return self.snapshots / self.dispersion[:, 0, 0]

    @lazy
    def residual(self) -> Batch:
        return self._untilt @ self._sampled @ self._untilt - self._untilt

    @property
    def unevenness(self) -> Batch:
        """The variance that the dispersion adds to the whitened eigenvalues, [B]."""
        return self.root.shape[-1] * (self.dispersion[:, 0, 0] - 1) / self.snapshots

    def with_errors(self, factor: Batch | float) -> Self:
        """As if ε² were `factor` times larger, plus twice the error of measuring a zero."""
        information = (np.tril(self.sensitivity / self.dispersion) ** 2).sum((1, 2), keepdims=True)
        return replace(self, variance=factor * self.variance + 2 * (information + 1) ** -0.5)

    @lazy
    def _sampled(self) -> Batch:
        """L L^H without the part of L that G probably caused."""
        root, steps = self.root.copy(), np.arange(self.strengths.shape[-1])
        pivots = 1 + self.weights[:, steps, steps] * (squared(root[:, steps, steps]) - 1)
        root[..., : len(steps)] *= self.weights
        root[:, steps, steps] = np.sqrt(pivots)
        return root @ adjoint(root)

    @lazy
    def _tilt(self) -> Batch:
        """I + E E^H. Taking a tilted wavefront out of the noise subspace leaves this behind."""
        rank = self.strengths.shape[-1]
        pivots = diagonal(self.root)[:, np.newaxis, :rank]
        tilt = np.tril((1 - self.weights) * self.root[..., :rank], -1)
        tilt = tilt / (pivots * np.sqrt(self.strengths + 1e-30))
        tilt[:, :rank] *= self.weights[
            :, -1, :, np.newaxis
        ]  # a strong source's own errors dwarf it
        return identity(self.root.shape[-1]) + tilt @ adjoint(tilt)

    @lazy
    def _untilt(self) -> Batch:
        return inverse(self._tilt)

    def tilt_cost(self) -> Batch:
        """N [log det C + tr((C⁻¹ - I) L L^H)] for C = I + E E^H, [B]."""
        trace = np.vecdot(self._untilt, self._sampled).real.sum(-1) - diagonal(self._sampled).sum(
            -1
        )
        return self.snapshots * (np.linalg.slogdet(self._tilt).logabsdet + trace)


def misfit_of(fit: Linearisation, covariance: Batch, own: Batch, snapshots: int) -> Misfit:
    """`own` [B] is log det R̂."""
    sensors, rank = covariance.shape[-1], fit.model.rank
    whitened = fit.whitener @ covariance @ adjoint(fit.whitener)
    deviance = snapshots * (fit.log_determinant - own + diagonal(whitened).sum(-1) - sensors)
    if not fit.model.imperfect:
        return Misfit(snapshots, whitened, deviance)

    # Each entry's share of the deviance, whose mean is 1 below the diagonal and 1/2 on it.
    root, steps = cholesky(whitened), np.arange(rank)
    shares = squared(root[..., :rank])
    shares[:, steps, steps] -= 1 + np.log(shares[:, steps, steps])
    means = (np.tri(sensors, rank) - np.eye(sensors, rank) / 2) * (2 * steps < snapshots)
    shares = snapshots * shares * (means > 0)
    strengths = fit.strengths[:, np.newaxis, :rank]
    signal = fit.steering @ fit.factor
    energy = squared(signal @ adjoint(fit.whitener[:, :rank] @ signal)).sum(1, keepdims=True)
    sensitivity = squared(fit.whitener).sum(-1, keepdims=True) * energy
    sensitivity[:, :rank] += sensitivity[:, :rank].swapaxes(1, 2).copy()
    sensitivity *= (snapshots / sensors) * (2 * steps < snapshots)

    def total(entries: Batch) -> Batch:
        return entries.sum((1, 2), keepdims=True)

    def scored(variance: Batch, dispersion: Batch) -> Batch:
        """A step of Fisher scoring for ε²."""
        precision = 1 / (dispersion + variance * sensitivity)
        leverage = precision * sensitivity
        slope = total(leverage * (precision * shares - means))
        return np.maximum(variance + slope / (total(means * leverage**2) + 1e-30), 0)

    dispersion = np.ones((len(covariance), 1, 1))
    variance = scored(scored(0 * dispersion, dispersion), dispersion)
    fixed = (snapshots, whitened, deviance, root, strengths, sensitivity)
    rest = deviance + ImperfectMisfit(*fixed, variance, dispersion).tilt_cost()
    rest = np.maximum(rest[:, np.newaxis, np.newaxis] - total(shares), 0)
    expected = expected_deviance(sensors, snapshots)
    for _ in range(_SCORING_STEPS):
        weights = dispersion / (dispersion + variance * sensitivity)
        sampled = rest + total(weights**2 * shares)
        dispersion = np.maximum(sampled / np.maximum(expected - total(means * (1 - weights)), 1), 1)
        variance = scored(variance, dispersion)
    found = ImperfectMisfit(*fixed, variance, dispersion)
    cost = (rest + total(found.weights * shares)) / dispersion - total(
        means * np.log(found.weights)
    )
    cost += (expected if np.isfinite(expected) else 0) * np.log(dispersion)
    return replace(found, cost=cost[:, 0, 0])


def expected_deviance(sensors: int, snapshots: int) -> float:
    """Of the true model: N Σ_j (log N - ψ(N - j)), which tends to M² / 2.

    Few snapshots make R̂ nearly singular and cannot measure a dispersion, which infinity stands for.
    """
    if snapshots < 2 * sensors:
        return np.inf
    return float(-snapshots * np.log1p(-(np.arange(sensors) + 0.5) / snapshots).sum())


def chi_squared_limit(freedom: float, sigmas: float) -> float:
    """The quantile that is as rare as `sigmas` of a Gaussian (Wilson and Hilferty, 1931)."""
    variance = 2 / (9 * freedom)
    return float(freedom * (1 - variance + sigmas * variance**0.5) ** 3)
