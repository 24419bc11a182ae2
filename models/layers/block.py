"""Block-term bilinear fusion (BLOCK; Ben-younes et al. 2019).

Both inputs are projected to `width` and split into chunks. Matching chunks are fused by a bilinear map of low rank.
"""

import torch
from torch import Tensor, nn

from .dropout import Dropout

EPSILON = 1e-10  # the square root's gradient is unbounded at zero


class Factor(nn.Module):
    """The linear layers for one of the two inputs. Maps (rows, inputs) to (chunks, rows, rank, width / chunks)."""

    def __init__(self, inputs: int, width: int, chunks: int, rank: int, dropout: float) -> None:
        super().__init__()
        if width % chunks:
            raise ValueError(f"a fusion's width must be a multiple of its {chunks} chunks, not {width}")
        size = width // chunks
        self.project, self.dropout = nn.Linear(inputs, width), Dropout(dropout)
        self.weight = nn.Parameter(torch.empty(chunks, size, rank * size).uniform_(-(size**-0.5), size**-0.5))
        self.bias = nn.Parameter(torch.empty(chunks, 1, rank * size).uniform_(-(size**-0.5), size**-0.5))

    def expand(self, projected: Tensor) -> Tensor:
        """The second half of `forward`: splits the projection into chunks, and applies each chunk's linear layer."""
        chunks, size, _ = self.weight.shape
        parts = self.dropout(projected).unflatten(1, (chunks, size)).transpose(0, 1)
        return torch.baddbmm(self.bias, parts, self.weight).unflatten(2, (-1, size))

    def forward(self, rows: Tensor) -> Tensor:
        return self.expand(self.project(rows))


class Block(nn.Module):
    """Fuses (rows, left) and (rows, right) into (rows, outputs)."""

    def __init__(
        self, left: int, right: int, outputs: int, width: int, chunks: int, rank: int, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.left, self.right = (Factor(inputs, width, chunks, rank, dropout) for inputs in (left, right))
        self.output = nn.Linear(width, outputs)

    def fuse(self, left: Tensor, right: Tensor) -> Tensor:
        """The second half of `forward`. It takes the outputs of the two `Factor` layers."""
        chunks = root_and_normalise((left * right).sum(2))
        return self.output(chunks.transpose(0, 1).flatten(1))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.fuse(self.left(left), self.right(right))


def root_and_normalise(chunks: Tensor) -> Tensor:
    """The signed square root, followed by L2 normalisation over the last axis.

    sign(x) * sqrt(|x|) is x / sqrt(|x|), and its squared norm is the sum of |x|. So one `rsqrt` does both steps.
    """
    chunks = chunks.to(torch.promote_types(chunks.dtype, torch.bfloat16))  # EPSILON would underflow in float16
    magnitudes = chunks.abs() + EPSILON
    return chunks * (magnitudes * magnitudes.sum(-1, keepdim=True)).rsqrt()
