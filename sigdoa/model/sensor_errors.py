"""The score and Fisher information of each sensor's log gain, phase and log noise power.

With S = H H^H and a sensor's unit vector e, R's derivatives are x y^H + y x^H for (x, y) equal to
(e, S e), (j e, S e) and (e / 2, q e). A trace with one of them reads a single diagonal entry, which
spares the products of 3 M columns with each other that the general formula takes.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from sigdoa.model.covariance import diagonal


@dataclass(frozen=True)
class SensorErrors:
    whitener: Tensor  # [B, M, M], W, such that R^-1 = W^H W
    signal: Tensor  # [B, M, K], H
    noise: Tensor  # [B, 1, M], q

    def project(self, matrix: Tensor) -> Tensor:
        """tr(matrix dR) for each whitened derivative dR: [B, M, M] -> [B, 3 M]."""
        plain = self.whitener.mH @ matrix @ self.whitener
        gains = torch.linalg.vecdot(plain @ self.signal, self.signal)
        return self._traces(gains.unsqueeze(1), diagonal(plain).unsqueeze(1))[:, 0]

    def information(self, x: Tensor, y: Tensor) -> Tensor:
        """Of P other derivatives and then its own, with its own: [B, P + 3 M, 3 M].

        The others are given by their whitened columns `x` and `y`, [B, M, P].
        """
        backward, signal = self.whitener.conj().resolve_conj(), self.signal
        inverse = self.whitener.mT @ backward
        steered = signal.conj() @ (signal.mT @ inverse)
        # Each row is now one R^-1 x, or one R^-1 y.
        x = torch.cat([x.mT @ backward, inverse, 1j * inverse, inverse / 2], dim=1)
        y = torch.cat([y.mT @ backward, steered, steered, self.noise.mT * inverse], dim=1)
        x_bar, y_bar = x.conj_physical(), y.conj_physical()
        gains = (x @ signal.conj() @ signal.mT).mul_(y_bar)
        gains.addcmul_(y @ signal.conj() @ signal.mT, x_bar)
        return self._traces(gains, 2 * (x * y_bar).real)

    def _traces(self, gains: Tensor, powers: Tensor) -> Tensor:
        """tr(E dR) for P Hermitian matrices E, from the diagonals [B, P, M] of S E and of E."""
        return torch.cat([2 * gains.real, -2 * gains.imag, self.noise * powers], dim=-1)
