"""Speeds up a convolutional network's inference. Its outputs change only by rounding errors."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from .precision import lower_precision

FROZEN_NORM_EPS = 1e-5  # the frozen batch norms of transformers hard-code this, and have no `eps` attribute


def tune(network: nn.Module, probe: Callable[[], Any], dtype: torch.dtype, exact: Sequence[nn.Module] = ()) -> None:
    """Applies `fold_norms` and `lower_precision`, in place. `probe` must run the network once, on any input."""
    fold_norms(network, probe)
    lower_precision(network, dtype, exact)


def fold_norms(network: nn.Module, probe: Callable[[], Any]) -> None:
    """Folds each batch norm into the convolution before it.

    That is only valid if nothing else uses the convolution's output, so `probe` is traced once to find out.
    """
    with torch.no_grad():
        with _Tracer(network) as tracer:
            probe()
        for name, norm in list(network.named_modules()):
            if conv := tracer.foldable_conv(norm):
                fold(conv, norm)
                network.set_submodule(name, nn.Sequential(*norm.children()))  # keeps the activation in timm's norms


def fold(conv: Any, norm: Any) -> None:
    """Changes the weights of `conv`, so that it computes `norm(conv(x))`."""
    eps = getattr(norm, "eps", FROZEN_NORM_EPS)
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, norm.running_mean, norm.running_var, eps, norm.weight, norm.bias
    )


class _Tracer(TorchFunctionMode):
    """Records, during one forward pass, what uses each convolution's output and where each norm's input comes from."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        # By the id of a convolution's output. The tensor is kept alive, so that its id can't be reused.
        self._outputs: dict[int, tuple[nn.Module, torch.Tensor]] = {}
        # The norms that use each convolution's output. None stands for any other operation.
        self._consumers: dict[Any, set[nn.Module | None]] = defaultdict(set)
        # The convolutions that produce each norm's input. None stands for any other operation.
        self._producers: dict[nn.Module, set[nn.Module | None]] = defaultdict(set)
        self._norm: nn.Module | None = None  # the norm that is running now
        self._hooks = []
        for module in network.modules():
            if type(module) is nn.Conv2d:  # a subclass may standardise its weights, which would undo a fold
                self._hooks.append(module.register_forward_hook(self._after_convolution))
            elif getattr(module, "running_var", None) is not None:
                self._hooks.append(module.register_forward_pre_hook(self._before_norm))
                self._hooks.append(module.register_forward_hook(lambda *_: setattr(self, "_norm", None)))

    def foldable_conv(self, norm: nn.Module) -> Any:
        """The convolution that is the only source of `norm`'s input and whose output nothing else uses, or None."""
        producers = list(self._producers[norm])
        return producers[0] if len(producers) == 1 and self._consumers[producers[0]] == {norm} else None

    def __exit__(self, *error: Any) -> None:
        for hook in self._hooks:
            hook.remove()
        super().__exit__(*error)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for value in tree_leaves((args, kwargs)):
            self._consumers[self._producer(value)].add(self._norm)
        return function(*args, **(kwargs or {}))

    def _producer(self, value: Any) -> nn.Module | None:
        return self._outputs[id(value)][0] if id(value) in self._outputs else None

    def _after_convolution(self, conv: nn.Module, _inputs: Any, output: torch.Tensor) -> None:
        self._outputs[id(output)] = conv, output

    def _before_norm(self, norm: nn.Module, inputs: Any) -> None:
        self._norm = norm
        self._producers[norm].add(self._producer(inputs[0]))
