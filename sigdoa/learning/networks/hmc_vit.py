"""HMC-ViT, the paper's backbone (Xie, Liu, Lu and Chong, IEEE Signal Processing Letters, 2025).

Shapes: B batch, T tokens, L = M (M - 1) / 2 entries above the diagonal, G grid points.
"""

import math

import torch
from pydantic import validate_call
from torch import Tensor, nn
from torch.nn import functional

from sigdoa.learning.networks.network import Network, Scaling, Share, above_diagonal, three_channels

WIDTH = 128
HEADS = 8
BLOCKS = 4
PATCH = 6
SECTORS = 8  # one class token and one output head each


def class_tokens(tokens: Tensor) -> Tensor:
    return torch.cat([tokens[:, : SECTORS // 2], tokens[:, -SECTORS // 2 :]], dim=1)


class TokenLinear(nn.Linear):
    """A linear layer for [B, T, inputs].

    PyTorch gives float32 products on a CPU to MKL and convolutions to oneDNN, which on AMD
    processors is up to twice as fast.
    """

    def forward(self, tokens: Tensor) -> Tensor:
        if not tokens.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(tokens)
        image = tokens.unsqueeze(1).permute(0, 3, 1, 2)  # channels last, without a copy
        return functional.conv2d(image, self.weight[..., None, None], self.bias).squeeze(2).mT


class Block(nn.Module):
    """A pre-norm transformer block."""

    def __init__(self, drop_path: float, original: bool) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.query = TokenLinear(WIDTH, WIDTH)
        self.key_value = TokenLinear(WIDTH, 2 * WIDTH)
        self.merge = TokenLinear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH),
            TokenLinear(WIDTH, 4 * WIDTH),
            nn.GELU(),
            nn.Identity(),  # saved models know the next layer by its number
            TokenLinear(4 * WIDTH, WIDTH),
        )
        self.drop_path, self.original = drop_path, original

    def forward(self, tokens: Tensor, *, last: bool) -> Tensor:
        """Nothing reads the patches after the last block, so it updates class tokens only."""
        context = asking = self.attention_norm(tokens)
        if last:
            tokens, asking = class_tokens(tokens), class_tokens(context)
        tokens = tokens + self.regularise(self.attend(asking, context))
        return tokens + self.regularise(self.mlp(tokens))

    def attend(self, asking: Tensor, context: Tensor) -> Tensor:
        """softmax(Q Kᵀ / √16) V, or the original's softmax(Q Kᵀ) V / √WIDTH: [B, T, WIDTH].

        On a CPU, two products beat the fused kernel at this head size, and a bfloat16 softmax
        is several times faster over whole vector registers, so masked keys pad each row.
        """
        batch, length, _ = context.shape
        padding = -length % 32
        query = self.query(asking).unflatten(-1, (HEADS, -1)).transpose(1, 2).flatten(0, 1)
        pairs = self.key_value(context).unflatten(-1, (2, HEADS, -1)).permute(2, 0, 3, 1, 4)
        key, value = functional.pad(pairs, (0, 0, 0, padding)).flatten(1, 2)  # [B HEADS, T, 16]
        mask = functional.pad(query.new_zeros(length), (0, padding), value=-1e4)
        scale = 1.0 if self.original else query.shape[-1] ** -0.5
        scores = torch.baddbmm(mask, query, key.mT, alpha=scale)
        heads = (scores.softmax(-1) @ value).unflatten(0, (batch, HEADS))
        if self.original:
            heads = heads * WIDTH**-0.5
        mixed: Tensor = self.merge(heads.transpose(1, 2).flatten(2))
        return mixed

    def regularise(self, branch: Tensor) -> Tensor:
        if self.training and self.drop_path:
            return branch * functional.dropout(branch.new_ones(len(branch), 1, 1), self.drop_path)
        return branch


class SectorLinear(nn.Module):
    """A separate linear layer for each sector, as one product: [SECTORS, B, inputs -> outputs]."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(SECTORS, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(SECTORS, 1, outputs))

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, hidden, self.weight)


class HmcVit(Network):
    """`original` takes the attention and the initial weights of its authors' code."""

    learning_rate = 4e-3
    allows_bfloat16 = True

    @validate_call
    def __init__(
        self,
        sensors: int,
        outputs: int,
        scaling: Scaling = "raw",
        dropout: Share = 0.0,
        drop_path: Share = 0.0,
        original: bool = False,
    ) -> None:
        super().__init__()
        self.scaling: Scaling = scaling
        entries = sensors * (sensors - 1) // 2
        self.stem = nn.Sequential(
            nn.Conv1d(3, 12, 3, padding=1),
            nn.Conv1d(12, 3, 3, padding=1),
            nn.ZeroPad1d((0, -entries % PATCH)),
            nn.Conv1d(3, WIDTH, PATCH, stride=PATCH),
        )
        self.patch_norm = nn.BatchNorm1d(WIDTH)
        self.classes = nn.Parameter(0.02 * torch.randn(SECTORS, WIDTH))
        tokens = math.ceil(entries / PATCH) + SECTORS
        self.positions = nn.Parameter(0.5 * torch.randn(tokens, WIDTH))
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(Block(drop_path, original) for _ in range(BLOCKS))
        self.norm = nn.LayerNorm(WIDTH)
        self.heads = nn.Sequential(
            SectorLinear(WIDTH, 512),
            nn.GELU(),
            nn.Dropout(dropout),
            SectorLinear(512, 256),
            nn.GELU(),
            nn.Dropout(dropout),
        )
        share, rest = divmod(outputs, SECTORS)
        widths = [share] * (SECTORS - 1) + [share + rest]
        self.outputs = nn.ModuleList(nn.Linear(256, width, bias=False) for width in widths)
        self.bias = nn.Parameter(torch.zeros(outputs))
        if original:
            self._start_as_original()
        else:
            self._start_to_learn_sooner()

    @torch.no_grad()
    def _start_to_learn_sooner(self) -> None:
        """The two convolutions pass their input on unmixed, and attention starts selective."""
        widen, narrow = (self.get_parameter(f"stem.{layer}.weight").zero_() for layer in (0, 1))
        widen[..., 1] = nn.init.orthogonal_(torch.empty(12, 3))
        narrow[..., 1] = widen[..., 1].T
        for block in range(BLOCKS):
            self.get_parameter(f"encoder.{block}.query.weight").mul_(2)
            self.get_parameter(f"encoder.{block}.key_value.weight")[:WIDTH].mul_(2)

    def _start_as_original(self) -> None:
        """Unit normal tokens, and the biases that `nn.Linear` would draw."""
        nn.init.normal_(self.classes)
        nn.init.normal_(self.positions)
        for name, inputs in [("heads.0.bias", WIDTH), ("heads.3.bias", 512), ("bias", 256)]:
            nn.init.uniform_(self.get_parameter(name), -(inputs**-0.5), inputs**-0.5)

    def features(self, covariance: Tensor) -> Tensor:
        """[B, 3, L]."""
        return three_channels(above_diagonal(covariance), covariance, self.scaling)

    def hidden_weights(self) -> list[Tensor]:
        return [weight for weight in self.encoder.parameters() if weight.ndim == 2]

    def head_weights(self) -> list[Tensor]:
        return [*self.heads.parameters(), *self.outputs.parameters(), self.bias]

    def head_of_outputs(self) -> Tensor:
        return (torch.arange(len(self.bias)) // (len(self.bias) // SECTORS)).clamp(max=SECTORS - 1)

    def activation_bytes(self) -> float:
        tokens = len(self.positions)
        return 4 * BLOCKS * tokens * (3 * HEADS * tokens + 20 * WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        return self.decode(self.encode(features))

    def encode(self, features: Tensor) -> Tensor:
        """The class tokens, [B, SECTORS, WIDTH]."""
        patches = self.stem(features).mT  # [B, T - SECTORS, WIDTH]
        patches = self.patch_norm(patches.flatten(0, 1)).view(patches.shape)
        before, after = self.classes.expand(len(features), -1, -1).chunk(2, dim=1)
        tokens = (torch.cat([before, patches, after], dim=1) + self.positions).to(patches.dtype)
        tokens = self.dropout(tokens)
        for number, block in enumerate(self.encoder, start=1):
            tokens = block(tokens, last=number == BLOCKS)
        return self.norm(tokens)

    def decode(self, encoding: Tensor) -> Tensor:
        hidden = self.heads(encoding.transpose(0, 1))  # [SECTORS, B, 256]
        sectors = [layer(part) for layer, part in zip(self.outputs, hidden, strict=True)]
        return torch.cat(sectors, dim=-1) + self.bias
