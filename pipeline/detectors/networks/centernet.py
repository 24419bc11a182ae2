"""The network of CenterNet: Keypoint Triplets for Object Detection (Duan et al. 2019).

The attribute names match the keys of the authors' checkpoints. In them, tl, br and ct stand for the three kinds of
keypoint: top-left corner, bottom-right corner and centre.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, POOL_WIDTH, CLASSES = 256, 128, 80
LEVELS = ((256, 2), (256, 2), (384, 2), (384, 2), (384, 2), (512, 4))  # (width, blocks), outermost first
VERTICAL, HORIZONTAL = 2, 3  # axes of an (N, channels, rows, columns) tensor


class Maps(NamedTuple):
    """The network's outputs for one kind of keypoint, at a quarter of the input's resolution."""

    heat: Tensor  # (N, classes, rows, columns): the heatmap's logits
    offset: Tensor  # (N, 2, rows, columns): the keypoint's x and y within its cell
    tag: Tensor | None  # (N, 1, rows, columns): an embedding, similar for two corners of one object. Centres have none


def running_max(x: Tensor, axis: int, from_end: bool) -> Tensor:
    """Corner pooling: the cumulative maximum along `axis`, starting from its end if `from_end`.

    `torch.cummax` is slow, so this takes log2(length) steps, and doubles the window at each.
    """
    x, window = x.clone(), 1
    while window < x.shape[axis]:
        length = x.shape[axis] - window
        earlier, later = x.narrow(axis, 0, length), x.narrow(axis, window, length)
        target = earlier if from_end else later
        target.copy_(torch.maximum(earlier, later))
        window *= 2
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
        hidden = self.bn1(self.conv1(x)).relu_()
        return self.bn2(self.conv2(hidden)).add_(self.skip(x)).relu_()


class Hourglass(nn.Module):
    """Halves the resolution, applies the next level, upsamples again, and adds a branch at the full resolution."""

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
    """Centre pooling: gives each cell the sum of the maximum of its column and the maximum of its row."""

    def __init__(self) -> None:
        super().__init__()
        self.p1_conv1, self.p2_conv1 = unit(WIDTH, POOL_WIDTH), unit(WIDTH, POOL_WIDTH)
        self.p_conv1, self.p_bn1 = conv(POOL_WIDTH, WIDTH), nn.BatchNorm2d(WIDTH)
        self.conv1, self.bn1 = conv(WIDTH, WIDTH, 1), nn.BatchNorm2d(WIDTH)
        self.conv2 = unit(WIDTH, WIDTH)

    def pool(self, x: Tensor) -> Tensor:
        return self.p1_conv1(x).amax(VERTICAL, keepdim=True) + self.p2_conv1(x).amax(HORIZONTAL, keepdim=True)

    def forward(self, x: Tensor) -> Tensor:
        skip = self.bn1(self.conv1(x))
        pooled = self.p_bn1(self.p_conv1(self.pool(x)))
        return self.conv2((skip + pooled).relu_())


class CornerPooling(CentrePooling):
    """Cascade corner pooling: finds the maximum along each edge of a box, and adds the maximum from there inwards."""

    def __init__(self, top_left: bool) -> None:
        super().__init__()
        self.top_left = top_left
        self.look_conv1, self.look_conv2 = unit(WIDTH, POOL_WIDTH), unit(WIDTH, POOL_WIDTH)
        self.P1_look_conv, self.P2_look_conv = conv(POOL_WIDTH, POOL_WIDTH), conv(POOL_WIDTH, POOL_WIDTH)

    def pool(self, x: Tensor) -> Tensor:
        def cascade(
            inner_conv: nn.Module, edge_conv: nn.Module, merge: nn.Module, inward_axis: int, edge_axis: int
        ) -> Tensor:
            inside = running_max(inner_conv(x), inward_axis, from_end=self.top_left)
            return running_max(merge(edge_conv(x) + inside), edge_axis, from_end=self.top_left)

        vertical_edge = cascade(self.look_conv1, self.p1_conv1, self.P1_look_conv, HORIZONTAL, VERTICAL)
        horizontal_edge = cascade(self.look_conv2, self.p2_conv1, self.P2_look_conv, VERTICAL, HORIZONTAL)
        return vertical_edge + horizontal_edge


class CenterNetwork(nn.Module):
    """CenterNet-104 has two stacked hourglasses, and CenterNet-52 has one.

    Only the last stack's heads run. The others are used in training, and exist here so that checkpoints load.
    """

    def __init__(self, stacks: int) -> None:
        super().__init__()

        def each(make: Callable[[], nn.Module], count: int = stacks) -> nn.ModuleList:
            return nn.ModuleList(make() for _ in range(count))

        self.pre = nn.Sequential(unit(3, 128, 7, stride=2), Residual(128, WIDTH, stride=2))
        self.kps, self.cnvs = each(lambda: Hourglass(LEVELS)), each(lambda: unit(WIDTH, WIDTH))
        self.inters = each(lambda: Residual(WIDTH, WIDTH), stacks - 1)
        self.inters_, self.cnvs_ = (each(lambda: projection(WIDTH, WIDTH), stacks - 1) for _ in range(2))
        self.tl_cnvs, self.br_cnvs = each(lambda: CornerPooling(True)), each(lambda: CornerPooling(False))
        self.ct_cnvs = each(CentrePooling)
        self.tl_heats, self.br_heats, self.ct_heats = (each(lambda: head(CLASSES)) for _ in range(3))
        self.tl_regrs, self.br_regrs, self.ct_regrs = (each(lambda: head(2)) for _ in range(3))
        self.tl_tags, self.br_tags = (each(lambda: head(1)) for _ in range(2))

    def output_layers(self) -> list[nn.Module]:
        """The last convolution of every head."""
        layers = []
        for name, heads in self.named_children():
            if name.endswith(("_heats", "_regrs", "_tags")):
                layers += [list(head.children())[-1] for head in heads.children()]
        return layers

    def forward(self, pixels: Tensor) -> list[Maps]:
        """Returns the top-left, bottom-right and centre maps. Height and width must be a multiple of 128, minus 1."""
        x = self.pre(pixels)
        for stack, (hourglass, finish) in enumerate(zip(self.kps, self.cnvs, strict=True)):
            features = finish(hourglass(x))
            if stack < len(self.inters):
                x = self.inters[stack]((self.inters_[stack](x) + self.cnvs_[stack](features)).relu_())
        maps = []
        for kind in ("tl", "br", "ct"):
            pooled = getattr(self, f"{kind}_cnvs")[-1](features)
            heat = getattr(self, f"{kind}_heats")[-1](pooled)
            offset = getattr(self, f"{kind}_regrs")[-1](pooled)
            tag = None if kind == "ct" else getattr(self, f"{kind}_tags")[-1](pooled)
            maps.append(Maps(heat, offset, tag))
        return maps
