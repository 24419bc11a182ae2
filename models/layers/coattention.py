"""The layers of MCAN, and of MCAoAN, which puts attention on attention in place of each output projection.

They take and give real rows only: (rows, width).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..packing import Packing
from .dropout import Dropout

NORM_EPSILON = 1e-6


class AttentionOnAttention(nn.Linear):
    """The information vector times its gate, each a linear function of the query and of what attention found."""

    def __init__(self, width: int) -> None:
        super().__init__(2 * width, 2 * width)

    def forward(self, query: Tensor, found: Tensor) -> Tensor:  # type: ignore[override]
        return functional.glu(super().forward(torch.cat([query.to(found.dtype), found], dim=1)))


class Attention(nn.Module):
    """Multi-head attention from `rows` to `guide`, then add and norm."""

    def __init__(self, width: int, heads: int, dropout: float, aoa: bool) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"width must be a multiple of the {heads} heads, not {width}")
        self.heads, self.aoa = heads, aoa
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.output = AttentionOnAttention(width) if aoa else nn.Linear(width, width)
        self.dropout, self.norm = Dropout(dropout), nn.LayerNorm(width, NORM_EPSILON)

    def forward(self, rows: Tensor, packing: Packing, guide: Tensor, guide_packing: Packing) -> Tensor:
        queries = packing.pad(self.query(rows)).unflatten(2, (self.heads, -1)).transpose(1, 2)
        keys, values = guide_packing.pad(self.key_value(guide)).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # An image with no region has no real query either. Unmasking its padding keeps every kernel from making NaN.
        real = guide_packing.mask
        mask = None if guide_packing.full else (real | ~real[:, :1])[:, None, None]
        found = packing.pack(self.attend(queries, keys, values, mask).transpose(1, 2).flatten(2))
        return self.norm(rows + self.dropout(self.output(rows, found) if self.aoa else self.output(found)))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        rate = self.dropout.p * self.training
        if not rate or queries.device.type != "cpu":
            return functional.scaled_dot_product_attention(queries, keys, values, mask, rate)
        # A CPU's fused kernel takes no dropout, and torch's other one works in float32 with its slow dropout.
        logits = (queries * queries.shape[3] ** -0.5) @ keys.contiguous().mT
        if mask is not None:
            logits = logits + mask.to(logits.dtype).log()
        return self.dropout(logits.softmax(3)) @ values


class FeedForward(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, 4 * width),
            nn.ReLU(),
            Dropout(dropout),
            nn.Linear(4 * width, width),
            Dropout(dropout),
        )
        self.norm = nn.LayerNorm(width, NORM_EPSILON)

    def forward(self, rows: Tensor) -> Tensor:
        return self.norm(rows + self.layers(rows))


class EncoderLayer(nn.Module):
    """Self-attention among words: SA, or SAoA."""

    def __init__(self, width: int, heads: int, dropout: float, aoa: bool) -> None:
        super().__init__()
        self.among = Attention(width, heads, dropout, aoa)
        self.feed_forward = FeedForward(width, dropout)

    def forward(self, rows: Tensor, words: Packing) -> Tensor:
        return self.feed_forward(self.among(rows, words, rows, words))


class DecoderLayer(nn.Module):
    """Self-attention among regions, then attention guided by the words: SGA, or SAoA and GAoA."""

    def __init__(self, width: int, heads: int, dropout: float, aoa: bool) -> None:
        super().__init__()
        self.among, self.guided = (Attention(width, heads, dropout, aoa) for _ in range(2))
        self.feed_forward = FeedForward(width, dropout)

    def forward(self, rows: Tensor, regions: Packing, question: Tensor, words: Packing) -> Tensor:
        return self.feed_forward(self.guided(self.among(rows, regions, rows, regions), regions, question, words))
