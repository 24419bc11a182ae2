"""Turns CenterNet's keypoint maps into boxes, with the authors' test settings.

Corners are paired into boxes, a box is kept if it has a centre keypoint near its middle, and Soft-NMS lowers the
scores of duplicates. A "view" is an index into the maps' batch, which holds the images and their mirror images.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ..base import Detections, Size
from .centernet import Maps

KEYPOINTS, PAIRS = 70, 1000  # how many keypoints of each kind, and pairs of corners, are kept for each view
MAX_TAG_DISTANCE = 0.5
MAX_OVERHANG = 5  # pixels that a box may reach into the padding
LARGE_AREA = 150**2
SOFT_NMS_SIGMA, SOFT_NMS_FLOOR = 0.5, 0.001


def peaks(maps: Maps, view: int) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The highest local maxima of one view's heatmap. Returns their (x, y) in cells, labels, scores and tags."""
    heat = maps.heat[view : view + 1].sigmoid()
    is_peak = functional.max_pool2d(heat, 3, 1, 1) == heat
    scores, indices = (heat * is_peak).flatten().topk(KEYPOINTS)
    labels, y, x = torch.unravel_index(indices, heat.shape[1:])
    points = torch.stack([x, y], dim=1) + maps.offset[view, :, y, x].T
    return points, labels, scores, None if maps.tag is None else maps.tag[view, 0, y, x]


def pair_corners(top_left: Maps, bottom_right: Maps, view: int) -> Detections:
    """Makes a box, measured in cells, from each pair of corners that have the same class and similar tags."""
    tl_points, tl_labels, tl_scores, tl_tags = peaks(top_left, view)
    br_points, br_labels, br_scores, br_tags = peaks(bottom_right, view)
    assert tl_tags is not None and br_tags is not None
    same_class = tl_labels[:, None] == br_labels
    similar_tags = (tl_tags[:, None] - br_tags).abs() <= MAX_TAG_DISTANCE
    in_order = (tl_points[:, None] <= br_points).all(2)
    i, j = (same_class & similar_tags & in_order).nonzero().T
    boxes = torch.cat([tl_points[i], br_points[j]], dim=1)
    pairs = Detections(boxes, tl_labels[i], (tl_scores[i] + br_scores[j]) / 2)
    return pairs[pairs.scores.argsort(descending=True)[:PAIRS]]


def decode(maps: list[Maps], views: range, padded: Size, size: Size, floor: float) -> Detections:
    """Returns one image's boxes, in its pixels, that score at least `floor`.

    `views` holds the image's index in the maps, optionally followed by that of its mirror image. `size` is the image's
    width and height, and `padded` those of the network's input, in which the image is centred.
    """
    top_left, bottom_right, centre = maps
    rows, columns = centre.heat.shape[2:]
    tensor = centre.heat.new_tensor
    scale = tensor([padded[0] / columns, padded[1] / rows])
    margin = tensor([whole // 2 - part // 2 for whole, part in zip(padded, size, strict=True)])
    parts = []
    for mirrored, view in enumerate(views):
        pairs = pair_corners(top_left, bottom_right, view)
        points, labels, scores, _ = peaks(centre, view)
        boxes = pairs.boxes
        if mirrored:
            boxes[:, [0, 2]] = columns - boxes[:, [2, 0]]
            points[:, 0] = columns - points[:, 0]
        boxes = boxes * scale.repeat(2) - margin.repeat(2)
        parts.append((boxes, pairs.labels, pairs.scores, points * scale - margin, labels, scores))
    boxes, labels, scores, *centres = map(torch.cat, zip(*parts, strict=True))
    inside = (boxes[:, :2] > -MAX_OVERHANG).all(1) & (boxes[:, 2:] < tensor(size) + MAX_OVERHANG).all(1)
    pairs = Detections(boxes.clamp(min=0).minimum(tensor(size * 2)), labels, scores)[inside]
    return soft_nms(confirm(pairs, *centres), max(floor, SOFT_NMS_FLOOR))


def confirm(pairs: Detections, points: Tensor, labels: Tensor, scores: Tensor) -> Detections:
    """Keeps the boxes that have a centre keypoint of their class in their middle third (fifth, for a large box).

    The new score is the mean of the three keypoints' scores. `points`, `labels` and `scores` describe the centres.
    """
    top_left, bottom_right = pairs.boxes[:, None].split(2, dim=2)
    sides, middle = bottom_right - top_left, (top_left + bottom_right) / 2
    divisions = torch.where(sides.prod(2, keepdim=True) > LARGE_AREA, 5, 3)
    is_central = ((points - middle).abs() < sides / (2 * divisions)).all(2)
    has_centre, first_centre = (is_central & (pairs.labels[:, None] == labels)).max(1)
    return Detections(pairs.boxes, pairs.labels, (2 * pairs.scores + scores[first_centre]) / 3)[has_centre]


def soft_nms(found: Detections, floor: float) -> Detections:
    """Gaussian Soft-NMS within each class. It only lowers scores, so boxes under `floor` can be dropped first."""
    from torchvision.ops import box_iou

    found = found[found.scores >= floor]
    inclusive = found.boxes + found.boxes.new_tensor([0, 0, 1, 1])  # the authors take a box's width as x2 - x1 + 1
    overlap = box_iou(inclusive, inclusive) * (found.labels[:, None] == found.labels)
    decay = torch.exp(-(overlap**2) / SOFT_NMS_SIGMA).cpu().numpy()
    remaining_scores = found.scores.cpu().numpy().copy()
    final_scores = remaining_scores * 0
    while remaining_scores.max(initial=0) >= floor:
        best = remaining_scores.argmax()
        final_scores[best] = remaining_scores[best]
        remaining_scores[best] = 0
        remaining_scores *= decay[best]
    scores = found.scores.new_tensor(final_scores)
    return Detections(found.boxes, found.labels, scores)[scores > 0]
