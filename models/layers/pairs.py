"""What two regions of one image have in common."""

import torch
from torch import Tensor
from torch.nn import functional

from ..batch import Batch

PAIR_VALUES = 16


def overlaps(corners: Tensor) -> Tensor:
    """(..., R, R, 3): the IoU of each pair, and the share of each box that the other covers. Zero for empty boxes."""
    one, other = corners[..., None, :], corners[..., None, :, :]
    sides = torch.minimum(one[..., 2:], other[..., 2:]) - torch.maximum(one[..., :2], other[..., :2])
    shared = sides.clamp(min=0).prod(-1)
    areas = shared.diagonal(dim1=-2, dim2=-1)
    first, second = torch.broadcast_tensors(areas[..., None], areas[..., None, :])
    return shared[..., None] / (torch.stack([first + second - shared, first, second], dim=-1) + 1e-12)


def pair_values(batch: Batch) -> Tensor:
    """(N, R, R, 16), as IRLC and RCN read them: the features' cosine, both boxes, and their overlaps."""
    unit, boxes = functional.normalize(batch.features, dim=2), torch.cat([batch.corners, batch.boxes[..., 2:4]], dim=2)
    both = torch.broadcast_tensors(boxes[:, :, None], boxes[:, None])
    return torch.cat([(unit @ unit.mT)[..., None].to(boxes.dtype), *both, overlaps(batch.corners)], dim=3)
