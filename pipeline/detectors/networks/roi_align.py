"""RoIAlign as two matrix products. torchvision's CPU kernel uses one thread, and takes longer than the network."""

import torch
from torch import Tensor


def roi_align(feature_map: Tensor, boxes: Tensor, bins: int, step: int = 1) -> Tensor:
    """Every `step`-th bin of `torchvision.ops.roi_align(..., sampling_ratio=0, aligned=True)`, channels-last.

    `feature_map` is (C, rows, columns), and `boxes` are (R, 4) corners in its cells.
    """
    if feature_map.is_cuda:
        from torchvision.ops import roi_align as kernel

        pooled = kernel(feature_map[None], [boxes], bins, sampling_ratio=0, aligned=True)[:, :, ::step, ::step]
        return pooled.contiguous(memory_format=torch.channels_last)
    channels, rows, columns = feature_map.shape
    cells = feature_map.permute(1, 2, 0).contiguous()
    down = _weights(boxes[:, 1], boxes[:, 3], rows, bins, step)
    across = _weights(boxes[:, 0], boxes[:, 2], columns, bins, step)
    kept = down.shape[1]
    out = cells.new_empty(len(boxes), kept, kept, channels)
    for box, y, x, ys, xs in zip(out, down, across, _spans(down), _spans(across), strict=True):
        strips = y[:, ys] @ cells[ys, xs].flatten(1)
        torch.matmul(x[:, xs], strips.view(kept, xs.stop - xs.start, channels), out=box)
    return out.permute(0, 3, 1, 2)


def _weights(low: Tensor, high: Tensor, cells: int, bins: int, step: int) -> Tensor:
    """(R, kept bins, cells): how much of each cell along one axis goes into each bin."""
    length = ((high - low) / bins)[:, None, None]
    samples = length.ceil()  # per bin
    index = torch.arange(max(1, int(samples.max())))
    at = (
        low[:, None, None]
        - 0.5
        + length * (torch.arange(0, bins, step)[:, None] + (index + 0.5) / samples.clamp(min=1))
    )
    used = (index < samples) & (at >= -1) & (at <= cells)
    tents = (1 - (at.clamp(0, cells - 1)[..., None] - torch.arange(cells)).abs()).clamp(min=0)
    return (tents * used[..., None]).sum(2) / samples.clamp(min=1)


def _spans(weights: Tensor) -> list[slice]:
    """The cells that each box reads."""
    read = weights.any(1).int()
    return list(map(slice, read.argmax(1).tolist(), (read.shape[1] - read.flip(1).argmax(1)).tolist()))
