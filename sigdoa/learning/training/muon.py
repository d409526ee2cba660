"""Muon (Jordan and others, 2024): momentum, with each matrix's update made orthogonal.

`torch.optim.Muon` always multiplies in bfloat16, one matrix at a time. On a processor without
bfloat16 instructions that takes four times as long as the rest of a training step.
"""

from typing import Any

import torch
from torch import Tensor

from sigdoa.learning.networks.network import as_real

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_RMS = 0.2  # the size of a typical Adam update, so that both can share a learning rate


def _polynomial(gram: Tensor) -> Tensor:
    linear, cubic, quintic = _QUINTIC
    polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
    polynomial.diagonal(dim1=1, dim2=2).add_(linear)
    return polynomial


def orthogonalised(wide: Tensor) -> Tensor:
    """Newton-Schulz iterations that bring the singular values of [B, rows, columns] near one.

    Iterating on the small Gram matrix alone is cheaper, but bfloat16 is too coarse for it.
    """
    on_gram = wide.dtype != torch.bfloat16 and wide.shape[2] >= 2 * wide.shape[1]
    passes, iterations = (1, _ITERATIONS) if on_gram else (_ITERATIONS, 1)
    wide = wide / torch.linalg.vector_norm(wide, dim=(1, 2), keepdim=True).clamp(min=1e-20)
    for _ in range(passes):
        gram = wide @ wide.mT
        product = factor = _polynomial(gram)
        for _ in range(iterations - 1):
            gram = factor @ gram @ factor
            factor = _polynomial(gram)
            product = factor @ product
        wide = product @ wide
    return wide


class Muon(torch.optim.Optimizer):
    """A complex matrix counts as a real one with twice the columns."""

    def __init__(self, matrices: list[Any], rate: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": rate})
        self.dtype = dtype  # of the orthogonalisation
        shapes = dict.fromkeys(as_real(matrix).shape for matrix in matrices)
        self.stacks = [[m for m in matrices if as_real(m).shape == shape] for shape in shapes]

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for stack in self.stacks:
            gradients = torch.stack([as_real(matrix.grad).flatten(1) for matrix in stack])
            state = self.state[stack[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
            ahead = gradients.lerp_(momentum, _MOMENTUM).to(self.dtype)  # Nesterov's
            rows, columns = gradients.shape[1:]
            updates = orthogonalised(ahead.mT).mT if rows > columns else orthogonalised(ahead)
            size = self.param_groups[0]["lr"] * _ADAM_RMS * max(rows, columns) ** 0.5
            for matrix, update in zip(map(as_real, stack), updates.contiguous(), strict=True):
                matrix.sub_(update.view(matrix.shape), alpha=size)
