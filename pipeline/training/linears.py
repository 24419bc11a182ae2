"""Large float32 linear layers through oneDNN. torch gives them to MKL, which runs at half speed on AMD's CPUs."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..runtime.memory import keep_few_kernels

LEAST_PRODUCTS, LEAST_OUTPUTS = 2**25, 64  # for smaller layers, converting costs more than it saves


def fast_linears(device: torch.device) -> AbstractContextManager[Any]:
    """For inference. bfloat16 goes through oneDNN already."""
    backends = torch.backends.mkl, torch.backends.mkldnn
    if device.type != "cpu" or torch.is_autocast_enabled("cpu") or not all(each.is_available() for each in backends):
        return nullcontext()
    keep_few_kernels()
    return _OneDnnLinears()


class _OneDnnLinears(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.linear and not kwargs:
            inputs, weight, *bias = args
            large = len(weight) >= LEAST_OUTPUTS and inputs.numel() * len(weight) >= LEAST_PRODUCTS
            if large and inputs.dtype == torch.float32 and min(inputs.ndim, weight.ndim) > 1:
                rows = function(inputs.flatten(0, -2).contiguous().to_mkldnn(), weight, *bias).to_dense()
                return rows.unflatten(0, inputs.shape[:-1])
        return function(*args, **(kwargs or {}))
