"""The network of CenterNet: Keypoint Triplets for Object Detection (Duan et al. 2019).

Attributes are named as the keys of the authors' checkpoints are.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, POOL_WIDTH, CLASSES = 256, 128, 80
LEVELS = ((256, 2), (256, 2), (384, 2), (384, 2), (384, 2), (512, 4))  # width and blocks, outermost first
VERTICAL, HORIZONTAL = 2, 3


class Maps(NamedTuple):
    """One kind of keypoint, at a quarter of the input's size."""

    heat: Tensor  # (N, classes, rows, columns) logits
    offset: Tensor  # (N, 2, rows, columns): x, y within the cell
    tag: Tensor | None  # (N, 1, rows, columns), alike for two corners of one object


def running_max(x: Tensor, axis: int, from_end: bool) -> Tensor:
    """Corner pooling: each cell's maximum with all cells after it, or before it. By doubling, as cummax is slow."""
    x, reach = x.clone(), 1
    while (rest := x.shape[axis] - reach) > 0:
        early, late = x.narrow(axis, 0, rest), x.narrow(axis, reach, rest)
        (early if from_end else late).copy_(torch.maximum(early, late))
        reach *= 2
    return x


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=bias)


def unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layers = {"conv": conv(inputs, outputs, kernel, stride), "bn": nn.BatchNorm2d(outputs), "relu": nn.ReLU(True)}
    return nn.Sequential(OrderedDict(layers))


def projection(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))


def head(outputs: int) -> nn.Sequential:
    hidden = nn.Sequential(OrderedDict(conv=conv(WIDTH, WIDTH, bias=True), relu=nn.ReLU(True)))
    return nn.Sequential(hidden, conv(WIDTH, outputs, 1, bias=True))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(inputs, outputs, stride=stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs), nn.BatchNorm2d(outputs)
        self.skip = nn.Identity() if (inputs, stride) == (outputs, 1) else projection(inputs, outputs, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).add_(self.skip(x)).relu_()


class Hourglass(nn.Module):
    def __init__(self, levels: Sequence[tuple[int, int]] = LEVELS) -> None:
        super().__init__()
        (outer, blocks), (inner, inner_blocks), *deeper = levels

        def same(width: int, count: int) -> list[Residual]:
            return [Residual(width, width) for _ in range(count)]

        self.up1 = nn.Sequential(*same(outer, blocks))
        self.low1 = nn.Sequential(Residual(outer, inner, stride=2), *same(inner, blocks - 1))
        self.low2 = Hourglass(levels[1:]) if deeper else nn.Sequential(*same(inner, inner_blocks))
        self.low3 = nn.Sequential(*same(inner, blocks - 1), Residual(inner, outer))

    def forward(self, x: Tensor) -> Tensor:
        return self.up1(x) + functional.interpolate(self.low3(self.low2(self.low1(x))), scale_factor=2)


class CentrePooling(nn.Module):
    """Adds to each cell the strongest response in its column and in its row."""

    def __init__(self) -> None:
        super().__init__()
        self.p1_conv1, self.p2_conv1 = unit(WIDTH, POOL_WIDTH), unit(WIDTH, POOL_WIDTH)
        self.p_conv1, self.p_bn1 = conv(POOL_WIDTH, WIDTH), nn.BatchNorm2d(WIDTH)
        self.conv1, self.bn1 = conv(WIDTH, WIDTH, 1), nn.BatchNorm2d(WIDTH)
        self.conv2 = unit(WIDTH, WIDTH)

    def pool(self, x: Tensor) -> Tensor:
        return self.p1_conv1(x).amax(VERTICAL, keepdim=True) + self.p2_conv1(x).amax(HORIZONTAL, keepdim=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2((self.bn1(self.conv1(x)) + self.p_bn1(self.p_conv1(self.pool(x)))).relu_())


class CornerPooling(CentrePooling):
    """Cascade corner pooling: looks along each edge of the box, and from there into it."""

    def __init__(self, top_left: bool) -> None:
        super().__init__()
        self.top_left = top_left
        self.look_conv1, self.look_conv2 = unit(WIDTH, POOL_WIDTH), unit(WIDTH, POOL_WIDTH)
        self.P1_look_conv, self.P2_look_conv = conv(POOL_WIDTH, POOL_WIDTH), conv(POOL_WIDTH, POOL_WIDTH)

    def pool(self, x: Tensor) -> Tensor:
        def cascade(look: nn.Module, own: nn.Module, merge: nn.Module, first: int, second: int) -> Tensor:
            return running_max(merge(own(x) + running_max(look(x), first, self.top_left)), second, self.top_left)

        down = cascade(self.look_conv1, self.p1_conv1, self.P1_look_conv, HORIZONTAL, VERTICAL)
        return down + cascade(self.look_conv2, self.p2_conv1, self.P2_look_conv, VERTICAL, HORIZONTAL)


class CenterNetwork(nn.Module):
    """Two stacks make CenterNet-104, and one CenterNet-52. Earlier stacks' heads serve training only."""

    def __init__(self, stacks: int) -> None:
        super().__init__()

        def each(make: Callable[[], nn.Module], count: int = stacks) -> nn.ModuleList:
            return nn.ModuleList(make() for _ in range(count))

        self.pre = nn.Sequential(unit(3, 128, 7, stride=2), Residual(128, WIDTH, stride=2))
        self.kps, self.cnvs = each(Hourglass), each(lambda: unit(WIDTH, WIDTH))
        self.inters = each(lambda: Residual(WIDTH, WIDTH), stacks - 1)
        self.inters_, self.cnvs_ = (each(lambda: projection(WIDTH, WIDTH), stacks - 1) for _ in range(2))
        self.tl_cnvs, self.br_cnvs = each(lambda: CornerPooling(True)), each(lambda: CornerPooling(False))
        self.ct_cnvs = each(CentrePooling)
        self.tl_heats, self.br_heats, self.ct_heats = (each(lambda: head(CLASSES)) for _ in range(3))
        self.tl_regrs, self.br_regrs, self.ct_regrs = (each(lambda: head(2)) for _ in range(3))
        self.tl_tags, self.br_tags = (each(lambda: head(1)) for _ in range(2))

    def output_layers(self) -> list[nn.Module]:
        heads = [part for name, part in self.named_children() if name.endswith(("_heats", "_regrs", "_tags"))]
        return [[*head.children()][-1] for stacks in heads for head in stacks.children()]

    def forward(self, pixels: Tensor) -> list[Maps]:
        """The top-left, bottom-right and centre maps. Each side of `pixels` is one less than a multiple of 128."""
        x = self.pre(pixels)
        for stack, (hourglass, finish) in enumerate(zip(self.kps, self.cnvs, strict=True)):
            features = finish(hourglass(x))
            if stack < len(self.inters):
                x = self.inters[stack]((self.inters_[stack](x) + self.cnvs_[stack](features)).relu_())
        maps = []
        for kind in ("tl", "br", "ct"):
            pooled = getattr(self, f"{kind}_cnvs")[-1](features)
            heat, offset = (getattr(self, f"{kind}_{name}")[-1](pooled) for name in ("heats", "regrs"))
            maps.append(Maps(heat, offset, None if kind == "ct" else getattr(self, f"{kind}_tags")[-1](pooled)))
        return maps
