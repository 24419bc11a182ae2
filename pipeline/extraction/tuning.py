"""Making a convolutional network fast for inference without changing what it computes, beyond rounding."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

FROZEN_NORM_EPS = 1e-5  # transformers' frozen norms keep theirs in a local variable


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Half precision only where the hardware has instructions for it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
    native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def tune(network: nn.Module, probe: Callable[[], Any], dtype: torch.dtype, exact: Sequence[nn.Module] = ()) -> None:
    """Folds norms, and runs `network` channels-last in `dtype`, but for its `exact` parts. It still gives float32.

    `probe` runs the network once, on any input.
    """
    fold_norms(network, probe)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if dtype == torch.float32:
        return
    # Rounding the pixels costs more accuracy than rounding any later layer, and the stem is little of the work.
    stems = [module for module in network.modules() if isinstance(module, nn.Conv2d) and module.in_channels == 3]
    spared = {module for part in (*stems, *exact) for module in part.modules()}
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear) and module not in spared:
            module.to(dtype)  # once, or autocast would convert the weights on every call
    for stem in stems:
        _run_in(stem, torch.float32, gives=dtype)
    for part in exact:
        _run_in(part, torch.float32, gives=torch.float32)
    _run_in(network, dtype, gives=torch.float32)


def _run_in(module: nn.Module, dtype: torch.dtype, gives: torch.dtype) -> None:
    forward, device = module.forward, next(module.parameters()).device

    def cast(values: Any, to: torch.dtype) -> Any:
        return tree_map_only(torch.Tensor, lambda each: each.to(to) if each.is_floating_point() else each, values)

    def cast_forward(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = cast((args, kwargs), torch.float32)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return cast(forward(*args, **kwargs), gives)

    module.forward = cast_forward  # type: ignore[method-assign]


def fold_norms(network: nn.Module, probe: Callable[[], Any]) -> None:
    """Merges each batch norm into the convolution before it, where `probe` shows that nothing else reads that."""
    pairs: list[tuple[nn.Module, nn.Conv2d, str, Any]] = [
        (parent, conv, name, norm)
        for parent in network.modules()
        for (_, conv), (name, norm) in pairwise(parent.named_children())
        if type(conv) is nn.Conv2d and getattr(norm, "running_var", None) is not None
    ]
    with torch.no_grad():
        with _Wiring({conv: norm for _, conv, _, norm in pairs}) as wiring:
            probe()
        for parent, conv, name, norm in pairs:
            if wiring.exclusive(conv):
                eps = getattr(norm, "eps", FROZEN_NORM_EPS)
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, norm.running_mean, norm.running_var, eps, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Sequential(*norm.children()))  # timm's norms hold their activation


class _Wiring(TorchFunctionMode):
    """Watches one run for convolutions that feed their norm and nothing else, and whose norm has no other input."""

    def __init__(self, norms: dict[nn.Conv2d, nn.Module]) -> None:
        super().__init__()
        self._norms = norms
        self._outputs: dict[int, tuple[nn.Conv2d, torch.Tensor]] = {}  # holding a tensor keeps its id unique
        self._inside: nn.Conv2d | None = None
        self._fed: set[nn.Conv2d] = set()
        self._shared: set[nn.Conv2d] = set()

    def exclusive(self, conv: nn.Conv2d) -> bool:
        return conv in self._fed and conv not in self._shared

    def __enter__(self) -> "_Wiring":
        self._hooks = []
        for conv, norm in self._norms.items():
            self._hooks += [
                conv.register_forward_hook(lambda conv, _, out: self._outputs.update({id(out): (conv, out)})),
                norm.register_forward_pre_hook(lambda _, inputs, conv=conv: self._enter_norm(conv, inputs[0])),
                norm.register_forward_hook(lambda *_: setattr(self, "_inside", None)),
            ]
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        for hook in self._hooks:
            hook.remove()
        super().__exit__(*error)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for value in tree_leaves((args, kwargs)):
            if (maker := self._maker(value)) not in (None, self._inside):
                self._shared.add(maker)
        return function(*args, **(kwargs or {}))

    def _maker(self, value: Any) -> Any:
        return self._outputs.get(id(value), (None,))[0]

    def _enter_norm(self, conv: nn.Conv2d, value: torch.Tensor) -> None:
        self._inside = conv
        (self._fed if self._maker(value) is conv else self._shared).add(conv)
