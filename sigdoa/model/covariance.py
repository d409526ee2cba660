"""The sample covariance."""

import torch
from torch import Tensor

_SMALL_ENTRIES = 2**15  # up to which the fewest calls beat the least arithmetic
_CACHE_ENTRIES = 2**17  # complex numbers handled at a time


def sample_covariance(snapshots: Tensor) -> Tensor:
    """Equation 4: [..., M, N] -> [..., M, M], always in double precision.

    Single precision would lose the noise eigenvalues under a source of 60 dB.
    """
    *batch, sensors, count = snapshots.shape
    if snapshots.numel() <= _SMALL_ENTRIES:
        # Without batch axes, the product conjugates as it goes instead of making a copy.
        double = snapshots.to(torch.complex128).squeeze(tuple(range(len(batch))))
        return (double @ double.mH).mul_(1 / count).view(*batch, sensors, sensors)
    rows = snapshots.reshape(-1, sensors, count)
    entries = _CACHE_ENTRIES if rows.is_cpu else 2**26
    columns = min(count, max(1024, entries // sensors))
    height = max(1, entries // (sensors * columns))
    packed = rows.new_zeros((len(rows), sensors, sensors), dtype=torch.float64)
    for start in range(0, len(rows), height):
        for block in torch.split(rows[start : start + height], columns, dim=-1):
            packed[start : start + height].add_(_packed_product(block))
    packed = packed.view(*batch, sensors, sensors)
    return torch.complex(packed.mT, packed).contiguous().mul_((1 - 1j) / (2 * count))


def _packed_product(snapshots: Tensor) -> Tensor:
    """Re(x x^H) + Im(x x^H), which holds both as one is symmetric and the other antisymmetric.

    It is one real product, for half the work of the complex one.
    """
    double = snapshots.to(torch.complex128).resolve_conj().contiguous()
    turned, plain = (torch.view_as_real(x).flatten(-2) for x in (double * (1 - 1j), double))
    return turned @ plain.mT


def diagonal(matrices: Tensor) -> Tensor:
    """The real diagonals of Hermitian matrices, as a view."""
    return matrices.diagonal(0, -2, -1).real


def forward_backward(covariance: Tensor) -> Tensor:
    """Average with the array read backwards (Pillai and Kwon, 1989)."""
    return (covariance + covariance.flip(-2, -1).conj()) / 2


def smooth(covariance: Tensor, subarray: int) -> Tensor:
    """Average over all runs of `subarray` sensors (Shan, Wax and Kailath, 1985)."""
    blocks = covariance.unfold(-2, subarray, 1).unfold(-2, subarray, 1)
    return blocks.diagonal(dim1=-4, dim2=-3).mean(-1)
