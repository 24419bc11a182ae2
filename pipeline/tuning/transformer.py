"""Speeds up the inference of a transformer from the transformers library. Its outputs change only by rounding."""

from typing import Any

import torch
from torch import Tensor, nn

from .precision import lower_precision

MATMUL_ATTENTION = "lat_matmul"


def tune_transformer(model: Any, dtype: torch.dtype) -> None:
    """Runs the matrix products in `dtype`, in place. The residual stream and the outputs stay in float32."""
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import eager_mask

    lower_precision(model, dtype)
    if dtype != torch.bfloat16 or not next(model.parameters()).is_cpu:
        return
    AttentionInterface.register(MATMUL_ATTENTION, _matmul_attention)
    AttentionMaskInterface.register(MATMUL_ATTENTION, eager_mask)
    model.set_attn_implementation(MATMUL_ATTENTION)
    for name, module in list(model.named_modules()):
        if type(module) is nn.Linear:  # PyTorch's MultiheadAttention reads the weights of its subclass directly
            model.set_submodule(name, PackedLinear(module))


class PackedLinear(nn.Module):
    """A linear layer whose weights are kept in oneDNN's layout. `nn.Linear` converts them on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach())
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.to(self.packed.dtype), self.packed, self.bias, "none", [], "")


def _matmul_attention(
    _module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """On a CPU this is twice as fast as PyTorch's fused attention, which does not use the bfloat16 instructions."""
    scores = (query * scaling) @ key.mT
    if mask is not None:
        scores = scores + mask
    return (scores.softmax(-1) @ value).transpose(1, 2).contiguous(), None
