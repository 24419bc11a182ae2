"""Averaging a feature map over boxes. The map covers the whole image, whose width and height are `size`."""

import torch
from torch import Tensor


def pool_boxes(feature_map: Tensor, boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """(R, C): the mean of a (C, rows, columns) feature map over each box. `boxes` are corners in pixels."""
    return cell_weights(boxes, size, *feature_map.shape[1:]) @ feature_map.float().flatten(1).T


def cell_weights(boxes: Tensor, size: tuple[int, int], rows: int, columns: int) -> Tensor:
    """(R, rows x columns): the fraction of each box that lies in each cell."""

    def overlap(low: Tensor, high: Tensor, pixels: int, cells: int) -> Tensor:
        min_extent = 1e-2  # in cells, so that a box with no width or height gets the cell that it lies in
        low = (low[:, None] * cells / pixels).clamp(max=cells - min_extent)
        high = (high[:, None] * cells / pixels).maximum(low + min_extent)
        edges = torch.arange(cells, device=boxes.device)
        covered = (high.minimum(edges + 1) - low.maximum(edges)).clamp(min=0)
        return covered / covered.sum(1, keepdim=True)

    row_weights = overlap(boxes[:, 1], boxes[:, 3], size[1], rows)
    column_weights = overlap(boxes[:, 0], boxes[:, 2], size[0], columns)
    return (row_weights[:, :, None] * column_weights[:, None, :]).flatten(1)
