"""The counting module of Zhang et al. 2018. It turns attention over boxes into a count, and counts duplicates once.

The boxes are the nodes of a graph, with an edge between two attended boxes that don't overlap. With self-loops, n
distinct objects have n² edges, so the count is the square root of the total edge weight.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .pairs import overlaps

OBJECTS = 10  # only this many boxes, those with the highest logits, are counted
SEGMENTS = 16  # of each piecewise-linear function


class Monotone(nn.Module):
    """A learned, increasing, piecewise-linear function from [0, 1] to [0, 1]. It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.steps = nn.Parameter(torch.ones(SEGMENTS))

    def forward(self, values: Tensor) -> Tensor:
        increments = functional.pad(self.steps.abs() / self.steps.abs().sum(), (0, 1))  # the last is for an input of 1
        starts = increments.cumsum(0) - increments
        position = values.flatten() * SEGMENTS
        segment = position.long().clamp(0, SEGMENTS)
        return (starts.gather(0, segment) + (position - segment) * increments.gather(0, segment)).view_as(values)


class Counter(nn.Module):
    """Takes (N, G, R) attention logits for G glimpses, (N, R, 4) box corners and the (N, R) region mask.

    Returns (N, G, 11): the count from 0 to 10 as an interpolated one-hot vector, multiplied by a confidence.
    """

    def __init__(self) -> None:
        super().__init__()
        self.maps = nn.ModuleList(Monotone() for _ in range(8))

    def forward(self, logits: Tensor, corners: Tensor, mask: Tensor) -> Tensor:
        f1, f2, f3, f4, f5, f6, f7, f8 = self.maps
        # An image with fewer than ten regions is filled up with empty boxes that get no attention.
        missing = max(0, OBJECTS - mask.shape[1])
        logits = functional.pad(logits.masked_fill(~mask[:, None], -torch.inf), (0, missing), value=-torch.inf)
        corners = functional.pad(corners * mask[..., None], (0, 0, 0, missing))
        top_logits, top_indices = logits.to(corners.dtype).topk(OBJECTS)
        weights = top_logits.sigmoid()
        adjacency = _outer(weights)  # the paper's A
        top_corners = corners[:, None].take_along_dim(top_indices[..., None], dim=2)
        distance = 1 - overlaps(top_corners)[..., 0]  # the paper's D: 1 - IoU

        # Two boxes show the same object if they have the same edges and the same attention.
        edges = f4(adjacency) * f5(distance)
        similarity = f3(1 - _pairwise_distances(edges)).prod(2) * f3(1 - _pairwise_distances(weights))
        copies = similarity.sum(3)  # the number of boxes on this box's object
        edge_weight = (f1(adjacency) * f2(distance) / _outer(copies)).sum((2, 3))
        self_loop_weight = (f1(weights.square()) / copies).sum(2)
        count = (edge_weight + self_loop_weight + 1e-20).sqrt().clamp(max=OBJECTS)
        one_hot = (1 - (count[..., None] - torch.arange(OBJECTS + 1, device=count.device)).abs()).relu()
        confidence = f8((f6(weights) - 0.5).abs().mean(2) + (f7(distance) - 0.5).abs().mean((2, 3)))
        return one_hot * confidence[..., None]


def _outer(values: Tensor) -> Tensor:
    return values[..., None] * values[..., None, :]


def _pairwise_distances(values: Tensor) -> Tensor:
    return (values[..., None] - values[..., None, :]).abs()
