"""V: a backbone on each box's crop, or the mean of one feature map over each box."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from ...io.hub import Weights, fetch_weights
from ...runtime.errors import LatError
from .tuning import tune

CROPS_PER_BATCH = {"cpu": 8, "cuda": 256}


def fetch_backbone(name: str) -> Weights:
    """Also takes timm's short names, such as `resnet101`."""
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
    """A timm image classifier without its last layer."""

    def __init__(self, weights: Weights, device: torch.device, dtype: torch.dtype, pooled: bool = True) -> None:
        import timm

        try:
            self.model: Any = timm.create_model(f"local-dir:{weights.path}", pretrained=True, num_classes=0)
        except Exception as error:  # timm and safetensors have no common base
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
        from torchvision.transforms.v2.functional import InterpolationMode, resize

        return resize(pixels, list(shape), InterpolationMode(self.config["interpolation"]), antialias=True)

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        """Features of (N, 3, height, width) uint8 images."""
        return self.model((pixels.contiguous(memory_format=torch.channels_last) - self.mean) / self.std)


class CropEncoder(Backbone):
    """Section 3 of the LAT paper: the pooled features of each box."""

    def crops(self, image: torch.Tensor, boxes: torch.Tensor) -> Iterator[torch.Tensor]:
        """Each box of a (3, height, width) uint8 image, rounded to whole pixels and stretched to the input size."""
        image, (height, width) = image.to(self.device), image.shape[1:]
        for x1, y1, x2, y2 in boxes.round().int().tolist():
            left, top = min(x1, width - 1), min(y1, height - 1)
            crop = image[:, top : max(y2, top + 1), left : max(x2, left + 1)]
            yield self.stretch(crop, self.config["input_size"][1:])

    def encode(self, crops: Iterable[torch.Tensor]) -> torch.Tensor:
        """(crops, C). Batches span images: each new batch size costs a search for kernels."""
        features, crops = [torch.empty(0, *self.output_shape, device=self.device)], iter(crops)
        while batch := list(islice(crops, CROPS_PER_BATCH[self.device.type])):
            features.append(self(torch.stack(batch)))
        return torch.cat(features)


def pool_boxes(feature_map: torch.Tensor, boxes: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    """(R, C) means of a (C, rows, columns) map that spans the image, each cell weighted by its overlap with the box."""

    def overlap(low: torch.Tensor, high: torch.Tensor, pixels: int, cells: int) -> torch.Tensor:
        sliver = 1e-2  # a box with no extent takes the cell that it lies in
        low = (low[:, None] * cells / pixels).clamp(max=cells - sliver)
        high = (high[:, None] * cells / pixels).maximum(low + sliver)
        edges = torch.arange(cells, device=boxes.device)
        covered = (high.minimum(edges + 1) - low.maximum(edges)).clamp(min=0)
        return covered / covered.sum(1, keepdim=True)

    _, rows, columns = feature_map.shape
    down = overlap(boxes[:, 1], boxes[:, 3], size[1], rows)
    across = overlap(boxes[:, 0], boxes[:, 2], size[0], columns)
    return (down[:, :, None] * across[:, None, :]).flatten(1) @ feature_map.float().flatten(1).T
