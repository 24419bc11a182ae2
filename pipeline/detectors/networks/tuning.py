"""Making a convolutional network fast for inference without changing what it computes, beyond rounding."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

FROZEN_NORM_EPS = 1e-5  # transformers' frozen norms keep theirs in a local variable


def tune(network: nn.Module, probe: Callable[[], Any], dtype: torch.dtype, exact: Sequence[nn.Module] = ()) -> None:
    """`probe` runs the network once, on any input."""
    fold_norms(network, probe)
    lower_precision(network, dtype, exact)


def lower_precision(network: nn.Module, dtype: torch.dtype, exact: Sequence[nn.Module] = ()) -> None:
    """Runs `network` channels-last in `dtype`, but for its `exact` parts. It still gives float32."""
    network.to(memory_format=torch.channels_last)
    if dtype == torch.float32:
        return
    # Rounding the pixels costs more accuracy than rounding any later layer, and the stem is little of the work.
    stems = [module for module in network.modules() if isinstance(module, nn.Conv2d) and module.in_channels == 3]
    spared = {module for part in (*stems, *exact) for module in part.modules()}
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Linear) and module not in spared:
            module.to(dtype)  # once, or autocast would convert the weights on every call
    device = next(network.parameters()).device
    for stem in stems:
        _run_in(stem, device, torch.float32, gives=dtype)
    for part in exact:
        _run_in(part, device, torch.float32, gives=torch.float32)
    _run_in(network, device, dtype, gives=torch.float32)


def _run_in(module: nn.Module, device: torch.device, dtype: torch.dtype, gives: torch.dtype) -> None:
    forward = module.forward

    def cast(values: Any, to: torch.dtype) -> Any:
        return tree_map_only(torch.Tensor, lambda each: each.to(to) if each.is_floating_point() else each, values)

    def cast_forward(*args: Any, **kwargs: Any) -> Any:
        if dtype == torch.float32:
            args, kwargs = cast((args, kwargs), dtype)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return cast(forward(*args, **kwargs), gives)

    module.forward = cast_forward


def fold_norms(network: nn.Module, probe: Callable[[], Any]) -> None:
    """Merges each batch norm into the convolution that feeds it, where `probe` shows that nothing else reads that."""
    with torch.no_grad():
        with _Wiring(network) as wiring:
            probe()
        for name, norm in list(network.named_modules()):
            if conv := wiring.only_feeder(norm):
                fold(conv, norm)
                network.set_submodule(name, nn.Sequential(*norm.children()))  # timm's norms hold their activation


def fold(conv: Any, norm: Any) -> None:
    """Makes `conv` give what `norm` gave on its output."""
    eps = getattr(norm, "eps", FROZEN_NORM_EPS)
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, norm.running_mean, norm.running_var, eps, norm.weight, norm.bias
    )


class _Wiring(TorchFunctionMode):
    """Watches one run, to learn what reads each convolution's output and what feeds each norm."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self._outputs: dict[int, tuple[nn.Module, torch.Tensor]] = {}  # holding a tensor keeps its id unique
        self._readers: dict[Any, set[nn.Module | None]] = defaultdict(set)  # None: anything but a norm
        self._feeders: dict[nn.Module, set[nn.Module | None]] = defaultdict(set)  # None: anything but a convolution
        self._norm: nn.Module | None = None
        self._hooks = []
        for module in network.modules():
            if type(module) is nn.Conv2d:  # a subclass may standardise its weights, which would undo a fold
                self._hooks.append(module.register_forward_hook(self._after_convolution))
            elif getattr(module, "running_var", None) is not None:
                self._hooks.append(module.register_forward_pre_hook(self._before_norm))
                self._hooks.append(module.register_forward_hook(lambda *_: setattr(self, "_norm", None)))

    def only_feeder(self, norm: nn.Module) -> Any:
        """The convolution that alone feeds `norm`, if nothing else reads it."""
        feeders = list(self._feeders[norm])
        return feeders[0] if len(feeders) == 1 and self._readers[feeders[0]] == {norm} else None

    def __exit__(self, *error: Any) -> None:
        for hook in self._hooks:
            hook.remove()
        super().__exit__(*error)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for value in tree_leaves((args, kwargs)):
            self._readers[self._maker(value)].add(self._norm)
        return function(*args, **(kwargs or {}))

    def _maker(self, value: Any) -> nn.Module | None:
        return self._outputs[id(value)][0] if id(value) in self._outputs else None

    def _after_convolution(self, conv: nn.Module, _inputs: Any, output: torch.Tensor) -> None:
        self._outputs[id(output)] = conv, output

    def _before_norm(self, norm: nn.Module, inputs: Any) -> None:
        self._norm = norm
        self._feeders[norm].add(self._maker(inputs[0]))
