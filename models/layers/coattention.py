"""The Transformer layers of MCAN and MCAoAN. MCAoAN replaces each output projection by attention on attention (AoA).

Inputs and outputs are packed tensors without padding, of shape (rows, width). See `Packing`.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..packing import Packing
from .dropout import Dropout

NORM_EPSILON = 1e-6


class AttentionOnAttention(nn.Linear):
    """AoA: an information vector times a sigmoid gate. Both are linear in the query and the attention's result."""

    def __init__(self, width: int) -> None:
        super().__init__(2 * width, 2 * width)

    def forward(self, query: Tensor, attended: Tensor) -> Tensor:  # type: ignore[override]
        return functional.glu(super().forward(torch.cat([query.to(attended.dtype), attended], dim=1)))


class Attention(nn.Module):
    """Multi-head attention, a residual connection and LayerNorm. Queries come from `rows`, keys and values from
    `guide`."""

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
        keys_and_values = guide_packing.pad(self.key_value(guide)).unflatten(2, (2, self.heads, -1))
        keys, values = keys_and_values.permute(2, 0, 3, 1, 4)  # each (N, heads, length, width / heads)
        # With no regions, every key would be masked, and some kernels then give NaN. So such an image's padding is
        # unmasked. It has no real queries either, so the result is never used.
        is_empty = ~guide_packing.mask[:, :1]
        mask = None if guide_packing.full else (guide_packing.mask | is_empty)[:, None, None]
        attended = packing.pack(self.attend(queries, keys, values, mask).transpose(1, 2).flatten(2))
        output = self.output(rows, attended) if self.aoa else self.output(attended)
        return self.norm(rows + self.dropout(output))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        dropout_rate = self.dropout.p if self.training else 0.0
        if not dropout_rate or queries.device.type != "cpu":
            return functional.scaled_dot_product_attention(queries, keys, values, mask, dropout_rate)
        # PyTorch's fused CPU kernel has no dropout. Its fallback uses float32 and nn.Dropout, and is slower than this.
        logits = (queries * queries.shape[3] ** -0.5) @ keys.contiguous().mT
        if mask is not None:
            logits = logits + mask.to(logits.dtype).log()  # adds -inf where the mask is False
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
    """Self-attention over the words. MCAN calls this unit SA, and MCAoAN calls it SAoA."""

    def __init__(self, width: int, heads: int, dropout: float, aoa: bool) -> None:
        super().__init__()
        self.among = Attention(width, heads, dropout, aoa)
        self.feed_forward = FeedForward(width, dropout)

    def forward(self, rows: Tensor, words: Packing) -> Tensor:
        return self.feed_forward(self.among(rows, words, rows, words))


class DecoderLayer(nn.Module):
    """Self-attention over the regions, then attention to the words. SGA in MCAN; SAoA and GAoA in MCAoAN."""

    def __init__(self, width: int, heads: int, dropout: float, aoa: bool) -> None:
        super().__init__()
        self.among, self.guided = (Attention(width, heads, dropout, aoa) for _ in range(2))
        self.feed_forward = FeedForward(width, dropout)

    def forward(self, rows: Tensor, regions: Packing, question: Tensor, words: Packing) -> Tensor:
        rows = self.among(rows, regions, rows, regions)
        rows = self.guided(rows, regions, question, words)
        return self.feed_forward(rows)
