"""The network inside `auto`, which serves arrays of any size.

A uniform array sees the same picture wherever the sources lie in omega, so one small network
looks at each of 2 M sectors of the circle in turn. It predicts the increments of the sigmoid
label: where the K sources probably are. Shapes: B batch, M sensors, S = 2 M sectors.
"""

import math

import torch
from torch import Tensor, nn

from sigdoa.labels import sigmoid_sum
from sigdoa.model.array import steering

ARCHITECTURE = "sector_net"
BINS = 16  # per sector; bin g of all G = BINS S lies at omega = 2 pi g / G
BEAMS = 5  # orthogonal beams, two sectors apart, that a sector looks through
WIDTH = 64
SHARED = 16  # channels passed to each neighbour, and to all sectors


def features(values: Tensor, vectors: Tensor, snapshots: int, sources: int) -> Tensor:
    """From ascending eigenvalues [B, M] and eigenvectors [B, M, M] to [B, S, BEAMS^2 + 4].

    Eigenvalues are measured from the noise in units of the noise's own spread, and compressed.
    That removes the input's scale, and most of its dependence on M and the snapshots.
    """
    sensors = values.shape[-1]
    noise = values[:, :-sources].mean(-1, keepdim=True).maximum(1e-6 * values[:, -1:])
    contrast = torch.asinh((values / noise - 1) * (math.sqrt(snapshots / sensors) / 2))
    reach = BEAMS - 1
    centres = torch.arange(-reach, 2 * sensors + reach, device=values.device) * (math.pi / sensors)
    beams = steering(centres.float(), sensors, (sensors - 1) / 2).mH @ vectors.to(torch.complex64)
    gram = (beams * (contrast / (2 * sensors)).float().unsqueeze(1)) @ beams.mH
    # The real part is symmetric and the imaginary part antisymmetric, so their sum holds both.
    span = 2 * reach + 1
    windows = (gram.real + gram.imag).unfold(1, span, 1).unfold(2, span, 1)[..., ::2, ::2]
    views = windows.diagonal(dim1=1, dim2=2).flatten(1, 2).mT
    context = [math.log(snapshots / sensors) / 8, 4 / sensors, 1 / sources, min(sources, 8) / 8]
    return torch.cat([views, views.new_tensor(context).expand(*views.shape[:2], -1)], dim=-1)


def label_increments(omega: Tensor, sensors: int, w: float) -> Tensor:
    """The rise of equation 5 across each bin of the circle: [B, K] -> [B, G]. `w` is in bins."""
    bins = 2 * sensors * BINS
    position = omega.unsqueeze(-1) * (bins / (2 * math.pi))
    offset = (torch.arange(bins, device=omega.device) - position + bins / 2) % bins - bins / 2
    edges = offset.new_tensor([-0.5, 0.5])
    near = offset.abs() < 16 * w + 1
    increments = torch.zeros_like(offset)
    increments[near] = sigmoid_sum(edges, -offset[near].unsqueeze(-1), w).diff()[:, 0]
    return increments.mean(1)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.widen = nn.Linear(WIDTH + 3 * SHARED, 2 * WIDTH)
        self.narrow = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, sectors: Tensor) -> Tensor:
        own = self.norm(sectors)
        to_right, to_left, to_all, _ = own.split(SHARED, dim=-1)
        strongest = to_all.amax(1, keepdim=True).expand_as(to_all)
        seen = torch.cat([own, to_right.roll(1, 1), to_left.roll(-1, 1), strongest], dim=-1)
        return sectors + self.narrow(nn.functional.silu(self.widen(seen)))


class SectorNet(nn.Module):
    """[B, S, features] -> [B, G] logits."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(BEAMS**2 + 4, WIDTH)
        self.encoder = nn.Sequential(Block(), Block(), Block())
        self.output = nn.Linear(WIDTH, BINS)

    def forward(self, views: Tensor) -> Tensor:
        return self.output(self.encoder(self.embed(views))).flatten(1).roll(-BINS // 2, 1)
