"""The sample covariance."""

import torch
from torch import Tensor

_CACHE_ENTRIES = 2**16  # complex numbers handled at a time


def sample_covariance(snapshots: Tensor) -> Tensor:
    """Equation 4: [..., M, N] -> [..., M, M], always in double precision.

    Single precision would lose the noise eigenvalues under a source of 60 dB.
    """
    *batch, sensors, count = snapshots.shape
    if snapshots.numel() <= _CACHE_ENTRIES:
        double = snapshots.to(torch.complex128)
        return double @ double.mH / count
    # One real product of x (1 - j) and x holds the real part of x x^H in its symmetric half
    # and the imaginary part in the other half, for half the work of a complex product.
    rows = snapshots.reshape(-1, sensors, count)
    entries = _CACHE_ENTRIES if rows.is_cpu else 2**26
    columns = min(count, max(1024, entries // sensors))
    height = max(1, entries // (sensors * columns))
    products = torch.zeros((len(rows), sensors, sensors), dtype=torch.float64, device=rows.device)
    for group, product in zip(
        torch.split(rows, height), torch.split(products, height), strict=True
    ):
        for block in torch.split(group, columns, dim=-1):
            double = block.to(torch.complex128).resolve_conj().contiguous()
            product.baddbmm_(_interleaved(double * (1 - 1j)), _interleaved(double).mT)
    products /= 2 * count
    return torch.complex(products + products.mT, products - products.mT).view(
        *batch, sensors, sensors
    )


def _interleaved(values: Tensor) -> Tensor:
    return torch.view_as_real(values).flatten(-2)


def diagonal(matrices: Tensor) -> Tensor:
    """The real diagonals of Hermitian matrices, as a view."""
    return matrices.diagonal(dim1=-2, dim2=-1).real


def forward_backward(covariance: Tensor) -> Tensor:
    """Average with the array read backwards (Pillai and Kwon, 1989)."""
    return (covariance + covariance.flip(-2, -1).conj()) / 2


def smooth(covariance: Tensor, subarray: int) -> Tensor:
    """Average over all runs of `subarray` sensors (Shan, Wax and Kailath, 1985)."""
    blocks = covariance.unfold(-2, subarray, 1).unfold(-2, subarray, 1)
    return blocks.diagonal(dim1=-4, dim2=-3).mean(-1)
