"""Computing V by running a backbone on each box's crop, as in section 3 of the LAT paper."""

from collections.abc import Iterable, Iterator
from itertools import islice

import torch
from torch import Tensor

from ...runtime.batch_sizes import CROPS_PER_BATCH
from .backbone import Backbone


class CropEncoder:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone, self.device = backbone, backbone.device

    def crops(self, image: Tensor, boxes: Tensor) -> Iterator[Tensor]:
        """Crops each box from a (3, height, width) uint8 image, at whole pixels, and resizes it to the input size."""
        image, (height, width) = image.to(self.device), image.shape[1:]
        for x1, y1, x2, y2 in boxes.round().int().tolist():
            left, top = min(x1, width - 1), min(y1, height - 1)
            yield self.backbone.stretch(image[:, top : max(y2, top + 1), left : max(x2, left + 1)])

    def encode(self, crops: Iterable[Tensor]) -> Tensor:
        """Returns (crops, C) features.

        Crops of different images share a batch. That keeps the batch size constant, and PyTorch has to search for
        the best convolution kernels again for each new size.
        """
        features, crops = [torch.empty(0, self.backbone.width, device=self.device)], iter(crops)
        while batch := list(islice(crops, CROPS_PER_BATCH[self.device.type])):
            features.append(self.backbone.encode(torch.stack(batch)))
        return torch.cat(features)
