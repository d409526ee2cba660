"""The likelihood of the angles alone, for sources of any covariance in white noise.

The sources' covariance and the noise power have closed-form maxima (Jaffer, 1988), with the
covariance kept positive semidefinite (Bresler, 1988). Values are per snapshot.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sigdoa.model.covariance import diagonal
from sigdoa.model.likelihood import centred_steering


@dataclass(frozen=True)
class Concentrated:
    covariance: Tensor  # [B, M, M]
    modes: Tensor  # [B, M, K], the eigenvectors of the fitted signal covariance
    weights: Tensor  # [B, K, K], such that modes = A weights
    strengths: Tensor  # [B, K], the eigenvalues of the fitted signal covariance
    noise: Tensor  # [B, 1]
    derivatives: Tensor  # [B, M, K], of A by omega, less their part in the span of A

    @classmethod
    def at(cls, covariance: Tensor, omega: Tensor) -> Self:
        sensors, sources = covariance.shape[-1], omega.shape[-1]
        response, slope = centred_steering(omega, sensors)
        basis, triangle = torch.linalg.qr(response)
        values, rotation = torch.linalg.eigh(basis.mH @ covariance @ basis)
        # A mode weaker than the noise joins the noise. That is the smallest of these means.
        total = diagonal(covariance).sum(-1, keepdim=True)
        outside = total - values.sum(-1, keepdim=True)
        pooled = torch.cat([outside, values], dim=-1).cumsum(-1)
        sizes = torch.arange(sensors - sources, sensors + 1, device=omega.device)
        noise = (pooled / sizes).amin(-1, keepdim=True).maximum(1e-14 * total)
        diagonal(triangle).add_(1e-13)  # equal angles would make it singular
        weights = torch.linalg.solve_triangular(triangle, rotation, upper=True)
        derivatives = slope * response
        derivatives = derivatives - basis @ (basis.mH @ derivatives)
        strengths = (values - noise).clamp(min=0)
        return cls(covariance, basis @ rotation, weights, strengths, noise, derivatives)

    def cost(self) -> Tensor:
        """The negative log likelihood, less a constant: [B]."""
        sensors = self.covariance.shape[-1]
        return sensors * self.noise[:, 0].log() + torch.log1p(self.strengths / self.noise).sum(-1)

    def source_covariance(self) -> Tensor:
        return (self.weights * self.strengths.unsqueeze(1)) @ self.weights.mH

    def score(self) -> Tensor:
        """[B, K]."""
        leakage = self.modes.mH @ self.covariance @ self.derivatives
        return 2 * (self._gains() * leakage.mT).sum(-1).real / self.noise

    def information(self) -> Tensor:
        """[B, K, K], the inverse of the stochastic bound (Stoica, Larsson and Gershman, 2001)."""
        signal = (self._gains() * self.strengths.unsqueeze(1)) @ self.weights.mH
        curvature = self.derivatives.mH @ self.derivatives
        return 2 * (curvature * signal.mT).real / self.noise.unsqueeze(-1)

    def residual(self) -> Tensor:
        """The covariance whitened by the fitted model, less the identity: [B, M, M]."""
        identity = torch.eye(self.covariance.shape[-1], device=self.noise.device)
        shrink = 1 - (1 + self.strengths / self.noise).rsqrt()
        whitener = identity - (self.modes * shrink.unsqueeze(1)) @ self.modes.mH
        return whitener @ self.covariance @ whitener / self.noise.unsqueeze(-1) - identity

    def _gains(self) -> Tensor:
        """P A^H R^-1, in the basis of the modes."""
        return self.weights * (self.strengths / (self.strengths + self.noise)).unsqueeze(1)
