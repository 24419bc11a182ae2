"""A faster dropout for CPUs, where `nn.Dropout` is slow to draw its mask. benchmarks.dropout.py measures the gain."""

import torch
from torch import Tensor, nn

LEVELS = 2**16


class Dropout(nn.Dropout):
    """Splits each random 64-bit integer into four 16-bit ones, so it draws one random number per four values.

    The rate is therefore rounded to a multiple of 1/65,536. On a GPU, this is plain `nn.Dropout`.
    """

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and values.device.type == "cpu"):
            return super().forward(values)
        dropped_levels = min(round(self.p * LEVELS), LEVELS - 1)
        random_bits = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        # The in-place comparison leaves the mask as integers. PyTorch's boolean kernels are several times slower.
        mask = random_bits.view(torch.int16)[: values.numel()].ge_(dropped_levels - LEVELS // 2)
        scale = LEVELS / (LEVELS - dropped_levels)
        return values * mask.view(values.shape).to(values.dtype).mul_(scale)
