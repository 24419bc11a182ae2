"""Features of each pair of regions in an image."""

import torch
from torch import Tensor
from torch.nn import functional

from ..batch import Batch

PAIR_VALUES = 16


def overlaps(corners: Tensor) -> Tensor:
    """Turns (..., R, 4) corners into (..., R, R, 3) overlaps, which are zero for empty boxes.

    For boxes i and j, they are the area of the intersection divided by that of the union (IoU), of i, and of j.
    """
    first, second = corners[..., None, :], corners[..., None, :, :]
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    intersection = sides.clamp(min=0).prod(-1)
    areas = intersection.diagonal(dim1=-2, dim2=-1)  # a box's intersection with itself
    first_area, second_area = torch.broadcast_tensors(areas[..., None], areas[..., None, :])
    union = first_area + second_area - intersection
    return intersection[..., None] / (torch.stack([union, first_area, second_area], dim=-1) + 1e-12)


def pair_values(batch: Batch) -> Tensor:
    """The (N, R, R, 16) pair features of IRLC and RCN.

    They are the cosine similarity of V (1), each box's corners, height and width (2 x 6), and the `overlaps` (3).
    """
    normalised = functional.normalize(batch.features, dim=2)
    boxes = torch.cat([batch.corners, batch.boxes[..., 2:4]], dim=2)
    cosines = (normalised @ normalised.mT)[..., None].to(boxes.dtype)
    first_box, second_box = torch.broadcast_tensors(boxes[:, :, None], boxes[:, None])
    return torch.cat([cosines, first_box, second_box, overlaps(batch.corners)], dim=3)
