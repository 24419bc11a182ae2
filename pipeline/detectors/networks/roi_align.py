"""RoIAlign as two matrix products. torchvision's CPU kernel uses one thread, and takes longer than the network."""

import torch
from torch import Tensor


def roi_align(feature_map: Tensor, boxes: Tensor, bins: int, step: int = 1) -> Tensor:
    """Equals `torchvision.ops.roi_align(..., sampling_ratio=0, aligned=True)[:, :, ::step, ::step]`.

    `feature_map` is (C, rows, columns), and `boxes` are (R, 4) corners, measured in its cells. The result is in
    channels-last memory format. Bilinear interpolation is separable, so the rows are pooled first, then the columns.
    """
    if feature_map.is_cuda:
        from torchvision.ops import roi_align as kernel

        pooled = kernel(feature_map[None], [boxes], bins, sampling_ratio=0, aligned=True)[:, :, ::step, ::step]
        return pooled.contiguous(memory_format=torch.channels_last)
    channels, rows, columns = feature_map.shape
    cells = feature_map.permute(1, 2, 0).contiguous()
    row_weights = _weights(boxes[:, 1], boxes[:, 3], rows, bins, step)
    column_weights = _weights(boxes[:, 0], boxes[:, 2], columns, bins, step)
    kept_bins = row_weights.shape[1]
    out = cells.new_empty(len(boxes), kept_bins, kept_bins, channels)
    per_box = zip(out, row_weights, column_weights, _spans(row_weights), _spans(column_weights), strict=True)
    for box_out, y_weights, x_weights, y_span, x_span in per_box:
        pooled_rows = y_weights[:, y_span] @ cells[y_span, x_span].flatten(1)
        pooled_rows = pooled_rows.view(kept_bins, x_span.stop - x_span.start, channels)
        torch.matmul(x_weights[:, x_span], pooled_rows, out=box_out)
    return out.permute(0, 3, 1, 2)


def _weights(low: Tensor, high: Tensor, cells: int, bins: int, step: int) -> Tensor:
    """(R, kept bins, cells): the weight of each cell in each bin, along one axis."""
    bin_size = ((high - low) / bins)[:, None, None]
    samples_per_bin = bin_size.ceil()
    sample_index = torch.arange(max(1, int(samples_per_bin.max())))
    positions_in_bins = torch.arange(0, bins, step)[:, None] + (sample_index + 0.5) / samples_per_bin.clamp(min=1)
    positions = low[:, None, None] - 0.5 + bin_size * positions_in_bins
    is_valid = (sample_index < samples_per_bin) & (positions >= -1) & (positions <= cells)
    distances = (positions.clamp(0, cells - 1)[..., None] - torch.arange(cells)).abs()
    interpolation_weights = (1 - distances).clamp(min=0)
    return (interpolation_weights * is_valid[..., None]).sum(2) / samples_per_bin.clamp(min=1)


def _spans(weights: Tensor) -> list[slice]:
    """For each box, the range of cells that have a non-zero weight."""
    is_used = weights.any(1).int()
    starts = is_used.argmax(1)
    stops = is_used.shape[1] - is_used.flip(1).argmax(1)
    return [slice(start, stop) for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
