"""Block-term bilinear fusion (Ben-younes et al. 2019). K is its rank, and M its inner width."""

import torch
from torch import Tensor, nn

from .dropout import Dropout

EPSILON = 1e-10  # the square root's gradient is unbounded at zero


class Factor(nn.Module):
    """One input's side of the fusion: (rows, inputs) to (chunks, rows, K, M / chunks)."""

    def __init__(self, inputs: int, width: int, chunks: int, rank: int, dropout: float) -> None:
        super().__init__()
        if width % chunks:
            raise ValueError(f"a fusion's width must be a multiple of its {chunks} chunks, not {width}")
        size = width // chunks
        self.project, self.dropout = nn.Linear(inputs, width), Dropout(dropout)
        self.weight = nn.Parameter(torch.empty(chunks, size, rank * size).uniform_(-(size**-0.5), size**-0.5))
        self.bias = nn.Parameter(torch.empty(chunks, 1, rank * size).uniform_(-(size**-0.5), size**-0.5))

    def expand(self, projected: Tensor) -> Tensor:
        """What follows `project`."""
        chunks, size, _ = self.weight.shape
        parts = self.dropout(projected).unflatten(1, (chunks, size)).transpose(0, 1)
        return torch.baddbmm(self.bias, parts, self.weight).unflatten(2, (-1, size))

    def forward(self, rows: Tensor) -> Tensor:
        return self.expand(self.project(rows))


class Block(nn.Module):
    def __init__(
        self, left: int, right: int, outputs: int, width: int, chunks: int, rank: int, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.left, self.right = (Factor(inputs, width, chunks, rank, dropout) for inputs in (left, right))
        self.output = nn.Linear(width, outputs)

    def fuse(self, left: Tensor, right: Tensor) -> Tensor:
        """Row by row, from the two factors' values."""
        return self.output(root_and_normalise((left * right).sum(2)).transpose(0, 1).flatten(1))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.fuse(self.left(left), self.right(right))


def root_and_normalise(chunks: Tensor) -> Tensor:
    """The signed square root, scaled to unit length over the last axis. The roots' squares are just the magnitudes."""
    chunks = chunks.to(torch.promote_types(chunks.dtype, torch.bfloat16))  # float16 can't hold the epsilon
    sizes = chunks.abs() + EPSILON
    return chunks * (sizes * sizes.sum(-1, keepdim=True)).rsqrt()
