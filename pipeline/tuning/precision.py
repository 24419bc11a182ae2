"""Running a network in half precision."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map_only


def lower_precision(network: nn.Module, dtype: torch.dtype, exact: Sequence[nn.Module] = ()) -> None:
    """Makes `network` run channels-last and in `dtype`. The modules in `exact`, and the outputs, stay in float32."""
    network.to(memory_format=torch.channels_last)
    if dtype == torch.float32:
        return
    # The first convolution also stays in float32. It is cheap, and rounding the pixels would cost the most accuracy.
    stems = [module for module in network.modules() if isinstance(module, nn.Conv2d) and module.in_channels == 3]
    float32_modules = {module for part in (*stems, *exact) for module in part.modules()}
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear) and module not in float32_modules:
            module.to(dtype)  # once, or autocast would convert the weights on every call
    device = next(network.parameters()).device
    for stem in stems:
        _run_in(stem, device, torch.float32, output_dtype=dtype)
    for part in exact:
        _run_in(part, device, torch.float32, output_dtype=torch.float32)
    _run_in(network, device, dtype, output_dtype=torch.float32)


def _run_in(module: nn.Module, device: torch.device, dtype: torch.dtype, output_dtype: torch.dtype) -> None:
    """Wraps the module's `forward`, so that it computes in `dtype` and returns `output_dtype`."""
    forward = module.forward

    def cast(values: Any, to: torch.dtype) -> Any:
        return tree_map_only(torch.Tensor, lambda each: each.to(to) if each.is_floating_point() else each, values)

    def cast_forward(*args: Any, **kwargs: Any) -> Any:
        if dtype == torch.float32:
            args, kwargs = cast((args, kwargs), dtype)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return cast(forward(*args, **kwargs), output_dtype)

    module.forward = cast_forward
