"""Recurrent layers that stay in full precision on a GPU.

Autocast runs cuDNN's in float16 whatever type it was asked for, and without loss scaling gradients would underflow.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


class _FullPrecision(nn.RNNBase):
    def forward(self, inputs: Tensor | PackedSequence, first: Tensor | None = None) -> Any:
        if not torch.is_autocast_enabled("cuda"):
            return super().forward(inputs, first)
        with torch.autocast("cuda", enabled=False):
            return super().forward(inputs.float(), first if first is None else first.float())


class GRU(_FullPrecision, nn.GRU):
    pass


class LSTM(_FullPrecision, nn.LSTM):  # type: ignore[misc]  # no model gives one a first state
    pass
