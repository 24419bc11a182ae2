"""The counting component of Zhang et al. 2018, which turns attention over boxes into a count without duplicates."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .pairs import overlaps

OBJECTS = 10
SEGMENTS = 16


class Monotone(nn.Module):
    """A learned, rising, piecewise-linear map of [0, 1] onto itself. It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.steps = nn.Parameter(torch.ones(SEGMENTS))

    def forward(self, values: Tensor) -> Tensor:
        rises = functional.pad(self.steps.abs() / self.steps.abs().sum(), (0, 1))
        starts = rises.cumsum(0) - rises
        places = values.flatten() * SEGMENTS
        segment = places.long().clamp(0, SEGMENTS)
        return (starts.gather(0, segment) + (places - segment) * rises.gather(0, segment)).view_as(values)


class Counter(nn.Module):
    """(N, G, R) logits and (N, R, 4) corners to (N, G, 11): a soft one-hot count, times a confidence."""

    def __init__(self) -> None:
        super().__init__()
        self.maps = nn.ModuleList(Monotone() for _ in range(8))

    def forward(self, logits: Tensor, corners: Tensor, mask: Tensor) -> Tensor:
        f1, f2, f3, f4, f5, f6, f7, f8 = self.maps
        # An image with fewer than ten regions gets empty boxes with no attention, whatever its batch holds.
        spare = max(0, OBJECTS - mask.shape[1])
        logits = functional.pad(logits.masked_fill(~mask[:, None], -torch.inf), (0, spare), value=-torch.inf)
        corners = functional.pad(corners * mask[..., None], (0, 0, 0, spare))
        top, chosen = logits.to(corners.dtype).topk(OBJECTS)
        weights = top.sigmoid()
        together = _outer(weights)
        apart = 1 - overlaps(corners[:, None].take_along_dim(chosen[..., None], dim=2))[..., 0]

        edges = f4(together) * f5(apart)
        twins = (f3(1 - _gaps(edges)).prod(2) * f3(1 - _gaps(weights))).sum(3)
        between = (f1(together) * f2(apart) / _outer(twins)).sum((2, 3))
        count = (between + (f1(weights.square()) / twins).sum(2) + 1e-20).sqrt().clamp(max=OBJECTS)
        one_hot = (1 - (count[..., None] - torch.arange(OBJECTS + 1, device=count.device)).abs()).relu()
        confidence = f8((f6(weights) - 0.5).abs().mean(2) + (f7(apart) - 0.5).abs().mean((2, 3)))
        return one_hot * confidence[..., None]


def _outer(values: Tensor) -> Tensor:
    return values[..., None] * values[..., None, :]


def _gaps(values: Tensor) -> Tensor:
    return (values[..., None] - values[..., None, :]).abs()
