"""From CenterNet's keypoint maps to boxes, with the authors' test settings."""

import torch
from torch import Tensor
from torch.nn import functional

from ..base import Detections, Size
from .centernet import Maps

KEYPOINTS, PAIRS = 70, 1000
MAX_TAG_DISTANCE = 0.5
MAX_OVERHANG = 5  # pixels that a box may reach into the padding
LARGE_AREA = 150**2
SOFT_NMS_SIGMA, SOFT_NMS_FLOOR = 0.5, 0.001


def peaks(maps: Maps, view: int) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The best local maxima of one image's maps: (x, y) in cells, labels, scores and tags."""
    heat = maps.heat[view : view + 1].sigmoid()
    scores, places = (heat * (functional.max_pool2d(heat, 3, 1, 1) == heat)).flatten().topk(KEYPOINTS)
    labels, y, x = torch.unravel_index(places, heat.shape[1:])
    points = torch.stack([x, y], dim=1) + maps.offset[view, :, y, x].T
    return points, labels, scores, None if maps.tag is None else maps.tag[view, 0, y, x]


def pair_corners(top_left: Maps, bottom_right: Maps, view: int) -> Detections:
    """Boxes, in cells, between corners of one class whose tags agree."""
    (start, labels, first, tags), (end, other_labels, second, other_tags) = (
        peaks(top_left, view),
        peaks(bottom_right, view),
    )
    assert tags is not None and other_tags is not None
    fits = (labels[:, None] == other_labels) & ((tags[:, None] - other_tags).abs() <= MAX_TAG_DISTANCE)
    i, j = (fits & (start[:, None] <= end).all(2)).nonzero().T
    pairs = Detections(torch.cat([start[i], end[j]], dim=1), labels[i], (first[i] + second[j]) / 2)
    return pairs[pairs.scores.argsort(descending=True)[:PAIRS]]


def decode(maps: list[Maps], views: range, padded: Size, size: Size, floor: float) -> Detections:
    """`views` index the maps of one image and, if there are two, of its mirror image."""
    top_left, bottom_right, centre = maps
    rows, columns = centre.heat.shape[2:]
    tensor = centre.heat.new_tensor
    scale = tensor([padded[0] / columns, padded[1] / rows])
    margin = tensor([whole // 2 - part // 2 for whole, part in zip(padded, size, strict=True)])
    parts = []
    for mirrored, view in enumerate(views):
        pairs, (points, labels, scores, _) = pair_corners(top_left, bottom_right, view), peaks(centre, view)
        boxes = pairs.boxes
        if mirrored:
            boxes[:, [0, 2]], points[:, 0] = columns - boxes[:, [2, 0]], columns - points[:, 0]
        boxes = boxes * scale.repeat(2) - margin.repeat(2)
        parts.append((boxes, pairs.labels, pairs.scores, points * scale - margin, labels, scores))
    boxes, labels, scores, *centres = map(torch.cat, zip(*parts, strict=True))
    inside = (boxes[:, :2] > -MAX_OVERHANG).all(1) & (boxes[:, 2:] < tensor(size) + MAX_OVERHANG).all(1)
    pairs = Detections(boxes.clamp(min=0).minimum(tensor(size * 2)), labels, scores)[inside]
    return soft_nms(confirm(pairs, *centres), max(floor, SOFT_NMS_FLOOR))


def confirm(pairs: Detections, points: Tensor, labels: Tensor, scores: Tensor) -> Detections:
    """Keeps the boxes with a centre of their class in the middle third, or fifth if large, and adds in its score."""
    start, end = pairs.boxes[:, None].split(2, dim=2)
    parts = torch.where((end - start).prod(2, keepdim=True) > LARGE_AREA, 5, 3)
    central = ((points - (start + end) / 2).abs() < (end - start) / (2 * parts)).all(2)
    found, first = (central & (pairs.labels[:, None] == labels)).max(1)
    return Detections(pairs.boxes, pairs.labels, (2 * pairs.scores + scores[first]) / 3)[found]


def soft_nms(found: Detections, floor: float) -> Detections:
    """Gaussian soft suppression within each class. Scores only fall, so boxes under `floor` can't matter."""
    from torchvision.ops import box_iou

    found = found[found.scores >= floor]
    inclusive = found.boxes + found.boxes.new_tensor([0, 0, 1, 1])  # the authors count both edge pixels
    overlap = box_iou(inclusive, inclusive) * (found.labels[:, None] == found.labels)
    decay, waiting = torch.exp(-(overlap**2) / SOFT_NMS_SIGMA).cpu().numpy(), found.scores.cpu().numpy().copy()
    final = waiting * 0
    while waiting.max(initial=0) >= floor:
        best = waiting.argmax()
        final[best], waiting[best] = waiting[best], 0
        waiting *= decay[best]
    scores = found.scores.new_tensor(final)
    return Detections(found.boxes, found.labels, scores)[scores > 0]
