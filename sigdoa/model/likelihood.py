"""The Gaussian likelihood of a covariance, with its score and Fisher information.

The model is R = H H^H + diag(q) with H = diag(g) A(omega) T diag(p)^(1/2): steering vectors A,
powers p, a unit lower triangular T that correlates the sources, sensor gains g and noise q.
Each derivative of R by a source's parameter has the form x y^H + y x^H, so one pair of matrices
X, Y gives their score and information (the Slepian-Bangs formula).
All values are per snapshot. Shapes: B batch, M sensors, K sources, P parameters.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from sigdoa.model.array import steering
from sigdoa.model.covariance import diagonal
from sigdoa.model.sensor_errors import SensorErrors


@dataclass(frozen=True)
class Layout:
    """The order of the parameters.

    omega; log p; if correlated, the real then imaginary parts of T; if imperfect, each sensor's
    log gain, then phase, then log noise; last, the log of the common noise power.
    """

    sensors: int
    sources: int
    correlated: bool = False
    imperfect: bool = False

    @cached_property
    def mixing(self) -> slice:
        start = 2 * self.sources
        return slice(start, start + self.correlated * self.sources * (self.sources - 1))

    @cached_property
    def errors(self) -> slice:
        return slice(self.mixing.stop, self.mixing.stop + self.imperfect * 3 * self.sensors)

    @cached_property
    def size(self) -> int:
        return self.errors.stop + 1


def centred_steering(omega: Tensor, sensors: int) -> tuple[Tensor, Tensor]:
    """Steering vectors about the array's middle, and the [M, 1] factor that differentiates them."""
    middle = (sensors - 1) / 2
    lag = torch.arange(middle, -middle - 0.5, -1, dtype=omega.dtype, device=omega.device)
    return steering(omega, sensors, middle), 1j * lag.unsqueeze(-1)


def source_pairs(sources: int, device: torch.device) -> Tensor:
    """[2, K (K - 1) / 2]: the later and the earlier source of each pair."""
    return torch.tril_indices(sources, sources, -1, device=device)


def source_factor(layout: Layout, theta: Tensor) -> Tensor:
    """T diag(p)^(1/2), the Cholesky factor of the sources' covariance: [B, K, K]."""
    amplitude = (theta[:, layout.sources : 2 * layout.sources] / 2).exp()
    factor = torch.diag_embed(amplitude.to(torch.complex128))
    if layout.correlated:
        later, earlier = source_pairs(layout.sources, theta.device)
        mixing = torch.complex(*theta[:, layout.mixing].chunk(2, dim=-1))
        factor[:, later, earlier] = mixing * amplitude[:, earlier]
    return factor


@dataclass(frozen=True)
class Expansion:
    """The model around one set of parameters."""

    response: Tensor  # [B, M, K], diag(g) A
    slope: Tensor  # [M, 1], turns a response into its derivative by omega
    factor: Tensor  # [B, K, K], T diag(p)^(1/2)
    signal: Tensor  # [B, M, K], H
    whitener: Tensor  # [B, M, M], the inverse of R's Cholesky factor
    log_determinant: Tensor  # [B], of R; infinite where R cannot be factored
    noise: Tensor  # [B, 1, M] or [B, 1, 1], q
    x: tuple[Tensor, ...]  # blocks of columns, one column for each of the sources' parameters
    y: tuple[Tensor, ...]
    errors: SensorErrors | None

    @classmethod
    def at(cls, layout: Layout, theta: Tensor) -> Self:
        sensors, sources = layout.sensors, layout.sources
        response, slope = centred_steering(theta[:, :sources], sensors)
        noise = theta[:, None, -1:].exp()
        if layout.imperfect:
            log_gain, phase, log_noise = theta[:, layout.errors].chunk(3, dim=-1)
            response = torch.complex(log_gain, phase).exp().unsqueeze(-1) * response
            noise = noise * log_noise.exp().unsqueeze(1)
        factor = source_factor(layout, theta)
        signal = response @ factor
        x, y = [slope * response, signal / 2], [signal @ factor.mH, signal]
        if layout.correlated:
            later, earlier = source_pairs(sources, theta.device)
            mixed = response[..., later] * diagonal(factor)[:, None, earlier]
            x += [mixed, 1j * mixed]
            y += [signal[..., earlier]] * 2
        noiseless = signal @ signal.mH
        identity = torch.eye(sensors, dtype=signal.dtype, device=theta.device).expand_as(noiseless)
        root, failed = torch.linalg.cholesky_ex(noiseless + identity * noise)
        log_determinant = (2 * diagonal(root).log().sum(-1)).masked_fill(failed > 0, torch.inf)
        whitener = torch.linalg.solve_triangular(root, identity, upper=False)
        errors = SensorErrors(whitener, signal, noise) if layout.imperfect else None
        derivatives = (tuple(x), tuple(y), errors)
        return cls(response, slope, factor, signal, whitener, log_determinant, noise, *derivatives)

    def extended(self, x: list[Tensor], y: list[Tensor]) -> Self:
        """With more derivatives, placed before all the others."""
        return replace(self, x=(*x, *self.x), y=(*y, *self.y))

    def compare(self, covariance: Tensor) -> tuple[Tensor, Tensor]:
        """The negative log likelihood [B], and the whitened covariance less the identity."""
        residual = self.whitener @ covariance @ self.whitener.mH
        powers = diagonal(residual)
        cost = self.log_determinant + powers.sum(-1)
        powers -= 1
        return cost, residual

    @cached_property
    def _whitened(self) -> tuple[Tensor, Tensor, Tensor]:
        """[X Y], Y alone, and the derivative by the log noise power."""
        columns = self.whitener @ torch.cat([*self.x, *self.y], dim=-1)
        noise = (self.whitener * self.noise) @ self.whitener.mH
        return columns, columns[..., columns.shape[-1] // 2 :], noise

    def project(self, matrix: Tensor) -> Tensor:
        """tr(matrix dR) for each whitened derivative dR. Of the residual, this is the score."""
        columns, y, noise = self._whitened
        pairs = torch.linalg.vecdot(y, matrix @ columns[..., : y.shape[-1]], dim=-2)
        common = torch.linalg.vecdot(noise.flatten(1), matrix.flatten(1))
        errors = [self.errors.project(matrix)] if self.errors else []
        return torch.cat([2 * pairs.real, *errors, common.real.unsqueeze(-1)], dim=-1)

    def information(self) -> Tensor:
        """[B, P, P]."""
        columns, y, noise = self._whitened
        count = y.shape[-1]
        gram = columns.mH @ columns
        xx, yy, yx = gram[:, :count, :count], gram[:, count:, count:], gram[:, count:, :count]
        common = self.project(noise)
        information = common.new_empty((*common.shape, common.shape[-1]))
        information[:, :count, :count] = 2 * (yx * yx.mT + yy * xx.mT).real
        if self.errors:
            with_errors = self.errors.information(columns[..., :count], y)
            information[:, :-1, count:-1] = with_errors
            information[:, count:-1, :count] = with_errors[:, :count].mT
        information[:, -1] = information[:, :, -1] = common
        return information
