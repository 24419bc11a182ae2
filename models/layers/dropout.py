"""Dropout that is cheap on a CPU, where torch's takes a third of a training step."""

import torch
from torch import Tensor, nn

LEVELS = 2**16


class Dropout(nn.Dropout):
    """One 64-bit draw decides four values, so the rate is rounded to a 65,536th."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and values.device.type == "cpu"):
            return super().forward(values)
        dropped = min(round(self.p * LEVELS), LEVELS - 1)
        draws = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        # Kept as integers, because torch's kernels for booleans are several times slower.
        kept = draws.view(torch.int16)[: values.numel()].ge_(dropped - LEVELS // 2)
        return values * kept.view(values.shape).to(values.dtype).mul_(LEVELS / (LEVELS - dropped))
