"""A GRU and an LSTM that stay in float32 on a GPU, even under autocast.

Autocast runs cuDNN's recurrent layers in float16, even when it is set to bfloat16. We train without loss scaling, so
their gradients would underflow.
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


class LSTM(_FullPrecision, nn.LSTM):  # type: ignore[misc]  # no model passes an LSTM an initial state
    pass
