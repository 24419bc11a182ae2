"""Two ways to compute a region's features V: run a classifier on its crop, or average a feature map over its box."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from ...io.hub import Weights, fetch_weights
from ...runtime.batch_sizes import CROPS_PER_BATCH
from ...runtime.errors import LatError
from .tuning import tune


def fetch_backbone(name: str) -> Weights:
    """Finds or downloads a backbone. `name` is a Hub repository, a folder, or a timm name such as `resnet101`."""
    if "/" in name or Path(name).is_dir():
        return fetch_weights(name, "backbone")
    import timm

    try:
        config = timm.models.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError:
        config = None
    if not (config and config.hf_hub_id):
        raise LatError(f"backbone is {name!r}, which is not `detector`, a folder or a pretrained timm model.")
    return fetch_weights(config.hf_hub_id, "backbone")


class Backbone:
    """A timm image classifier without its last layer. If not `pooled`, it returns the feature map before pooling."""

    def __init__(self, weights: Weights, device: torch.device, dtype: torch.dtype, pooled: bool = True) -> None:
        import timm

        try:
            self.model: Any = timm.create_model(f"local-dir:{weights.path}", pretrained=True, num_classes=0)
        except Exception as error:  # the errors of timm and safetensors share no narrower base class
            raise LatError(f"{weights.path} does not load as a timm backbone: {error}") from None
        self.model.eval().to(device)
        if not pooled:
            vars(self.model)["forward"] = self.model.forward_features
        self.device = device
        self.config = timm.data.resolve_model_data_config(self.model)
        self.mean, self.std = (
            255 * torch.tensor(self.config[key], device=device)[:, None, None] for key in ("mean", "std")
        )
        probe = torch.zeros(1, *self.config["input_size"], device=device)
        tune(self.model, lambda: self.model(probe), dtype)
        with torch.no_grad():
            self.output_shape: torch.Size = self.model(probe).shape[1:]

    def stretch(self, pixels: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
        """Resizes to (height, width), ignoring the aspect ratio, with the interpolation that the model expects."""
        from torchvision.transforms.v2.functional import InterpolationMode, resize

        return resize(pixels, list(shape), InterpolationMode(self.config["interpolation"]), antialias=True)

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        """Features of (N, 3, height, width) uint8 images."""
        return self.model((pixels.contiguous(memory_format=torch.channels_last) - self.mean) / self.std)


class CropEncoder(Backbone):
    """Computes V by running the backbone on each box's crop, as in section 3 of the LAT paper."""

    def crops(self, image: torch.Tensor, boxes: torch.Tensor) -> Iterator[torch.Tensor]:
        """Crops each box from a (3, height, width) uint8 image, at whole pixels, and resizes it to the input size."""
        image, (height, width) = image.to(self.device), image.shape[1:]
        for x1, y1, x2, y2 in boxes.round().int().tolist():
            left, top = min(x1, width - 1), min(y1, height - 1)
            crop = image[:, top : max(y2, top + 1), left : max(x2, left + 1)]
            yield self.stretch(crop, self.config["input_size"][1:])

    def encode(self, crops: Iterable[torch.Tensor]) -> torch.Tensor:
        """Returns (crops, C) features.

        Crops of different images share a batch. That keeps the batch size constant, and PyTorch has to search for
        the best convolution kernels again for each new size.
        """
        features, crops = [torch.empty(0, *self.output_shape, device=self.device)], iter(crops)
        while batch := list(islice(crops, CROPS_PER_BATCH[self.device.type])):
            features.append(self(torch.stack(batch)))
        return torch.cat(features)


def pool_boxes(feature_map: torch.Tensor, boxes: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """Averages a (C, rows, columns) feature map over each box, weighting each cell by its overlap. Returns (R, C).

    The map covers the whole image. `size` is the image's width and height, and `boxes` are corners in its pixels.
    """

    def overlap(low: torch.Tensor, high: torch.Tensor, pixels: int, cells: int) -> torch.Tensor:
        min_extent = 1e-2  # in cells, so that a box with no width or height gets the cell that it lies in
        low = (low[:, None] * cells / pixels).clamp(max=cells - min_extent)
        high = (high[:, None] * cells / pixels).maximum(low + min_extent)
        edges = torch.arange(cells, device=boxes.device)
        covered = (high.minimum(edges + 1) - low.maximum(edges)).clamp(min=0)
        return covered / covered.sum(1, keepdim=True)

    _, rows, columns = feature_map.shape
    row_weights = overlap(boxes[:, 1], boxes[:, 3], size[1], rows)
    column_weights = overlap(boxes[:, 0], boxes[:, 2], size[0], columns)
    cell_weights = row_weights[:, :, None] * column_weights[:, None, :]
    return cell_weights.flatten(1) @ feature_map.float().flatten(1).T
