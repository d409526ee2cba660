"""The likelihood of the directions alone, for K < M sources of any covariance in white noise.

The sources' covariance P and the noise power have closed-form maxima (Jaffer, 1988), with P kept
positive semidefinite (Bresler, 1988). Values are per snapshot.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sigdoa.model.manifold import Manifold
from sigdoa.support.batches import Batch
from sigdoa.support.lazy import lazy
from sigdoa.support.linalg import adjoint, diagonal, eigh, solve


@dataclass(frozen=True)
class ConcentratedLikelihood:
    manifold: Manifold
    covariance: Batch  # [B, M, M]
    directions: Batch  # [B, K, C]
    steering: Batch  # [B, M, K], A
    modes: Batch  # [B, M, K], the eigenvectors of the fitted A P A^H
    weights: Batch  # [B, K, K], such that modes = A weights
    strengths: Batch  # [B, K], the eigenvalues of the fitted A P A^H
    noise: Batch  # [B, 1]

    @classmethod
    def at(cls, manifold: Manifold, covariance: Batch, directions: Batch) -> Self:
        sensors, sources = manifold.sensors, directions.shape[1]
        steering = manifold.response(directions)
        basis, triangle = np.linalg.qr(steering)
        values, rotation = eigh(adjoint(basis) @ covariance @ basis)
        # A mode weaker than the noise joins the noise. That is the smallest of these means.
        total = diagonal(covariance).sum(-1, keepdims=True)
        pooled = np.concatenate([total - values.sum(-1, keepdims=True), values], axis=-1).cumsum(-1)
        means = pooled / np.arange(sensors - sources, sensors + 1)
        noise = np.maximum(means.min(-1, keepdims=True), 1e-14 * total)
        diagonal(triangle)[...] += 1e-13  # equal directions would make it singular
        fit = (basis @ rotation, solve(triangle, rotation), np.maximum(values - noise, 0), noise)
        return cls(manifold, covariance, directions, steering, *fit)

    def cost(self) -> Batch:
        """log det R, which is the negative log likelihood less a constant: [B]."""
        signal = np.log1p(self.strengths / self.noise).sum(-1)
        return self.manifold.sensors * np.log(self.noise[:, 0]) + signal

    def source_covariance(self) -> Batch:
        return (self.weights * self.strengths[:, np.newaxis]) @ adjoint(self.weights)

    def score(self) -> Batch:
        """(2 / σ²) Re diag(P A^H R⁻¹ R̂ Π D), [B, K D]."""
        leakage = adjoint(self.modes) @ self.covariance @ self._derivatives
        return 2 * (self._gains * leakage.swapaxes(1, 2)).sum(-1).real / self.noise

    def information(self) -> Batch:
        """(2 / σ²) Re[(D^H Π D) ∘ (P A^H R⁻¹ A P)ᵀ], [B, K D, K D].

        It is the inverse of the stochastic bound (Stoica, Larsson and Gershman, 2001).
        """
        weights = self.weights.repeat(self.manifold.space.dimensions, axis=1)
        signal = (self._gains * self.strengths[:, np.newaxis]) @ adjoint(weights)
        curvature = adjoint(self._derivatives) @ self._derivatives
        return 2 * (curvature * signal.swapaxes(1, 2)).real / self.noise[..., np.newaxis]

    @lazy
    def _derivatives(self) -> Batch:
        """Π D: the derivatives of A, less their part in the span of A."""
        derivatives = self.manifold.derivatives(self.directions, self.steering)
        derivatives = derivatives.reshape(*derivatives.shape[:2], -1)
        return derivatives - self.modes @ (adjoint(self.modes) @ derivatives)

    @lazy
    def _gains(self) -> Batch:
        """P A^H R⁻¹ in the basis of the modes, with a row for each derivative."""
        gains = self.weights * (self.strengths / (self.strengths + self.noise))[:, np.newaxis]
        return gains.repeat(self.manifold.space.dimensions, axis=1)
