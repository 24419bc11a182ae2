"""Images to regions on one device. This file and its imports decide a store's values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby, islice
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from lat.pipeline.detectors.base import OWN_FEATURES, Detections, DetectorSettings
from lat.pipeline.errors import LatError
from lat.pipeline.extraction.tuning import fastest_dtype
from lat.pipeline.extraction.visual import CropEncoder, fetch_backbone
from lat.pipeline.hub import Weights
from lat.pipeline.images import decode_image
from lat.pipeline.regions import Regions

# One image already fills a CPU, and a larger batch only falls out of its cache.
IMAGES_PER_BATCH = {"cpu": 1, "cuda": 16}


@dataclass(frozen=True)
class Recipe:
    """Settings, with the weights that they name."""

    settings: DetectorSettings
    detector: Weights
    backbone: Weights | None

    @classmethod
    def fetch(cls, settings: DetectorSettings) -> Self:
        own = settings.backbone == OWN_FEATURES
        return cls(settings, settings.fetch(), None if own else fetch_backbone(settings.backbone))

    def describe(self) -> dict[str, Any]:
        weights = {"detector": self.detector, "backbone": self.backbone}
        return {
            "settings": self.settings.model_dump(),
            "weights_sha256": {part: each.sha256 for part, each in weights.items() if each},
        }


@dataclass(frozen=True)
class Prepared:
    pixels: torch.Tensor  # (3, height, width) uint8, for crops
    inputs: torch.Tensor  # for the detector

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[2], self.pixels.shape[1]


class Extractor:
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.device = device
        self.dtype = fastest_dtype(device) if recipe.settings.precision == "auto" else torch.float32
        self.detector = recipe.settings.load(recipe.detector, device, self.dtype)
        self.encoder = CropEncoder(recipe.backbone, device, self.dtype) if recipe.backbone else None

    @property
    def computed_with(self) -> str:
        return f"{self.device.type}, {str(self.dtype).removeprefix('torch.')}, torch {version('torch')}"

    def prepare(self, data: bytes) -> Prepared:
        """Decodes and resizes an image file's bytes. Safe to call from several threads."""
        image: Image.Image = decode_image(data)
        return Prepared(torch.from_numpy(np.array(image)).permute(2, 0, 1), self.detector.prepare(image))

    @torch.inference_mode()
    def __call__(self, images: Iterable[Prepared]) -> list[Regions]:
        found: list[tuple[Detections, tuple[int, int]]] = []

        def crops() -> Iterator[torch.Tensor]:
            # Detection runs as crops are asked for, so an image's pixels are dropped once it is done.
            for batch in self._batches(images):
                inputs = torch.stack([image.inputs for image in batch]).to(self.device)
                sizes = [image.size for image in batch]
                detections = self.detector.detect(inputs.contiguous(memory_format=torch.channels_last), sizes)
                found.extend(zip(detections, sizes, strict=True))
                if self.encoder:
                    for image, each in zip(batch, detections, strict=True):
                        yield from self.encoder.crops(image.pixels, each.boxes)

        if self.encoder:
            features: Any = self.encoder.encode(crops()).split([len(each.boxes) for each, _ in found])
        else:
            list(crops())
            features = [each.features for each, _ in found]
        return [_regions(each, rows, size) for (each, size), rows in zip(found, features, strict=True)]

    def _batches(self, images: Iterable[Prepared]) -> Iterator[list[Prepared]]:
        # Padding to a neighbour's size would change an image's regions, so only equal shapes share a batch.
        for _, alike in groupby(images, key=lambda image: image.inputs.shape):
            while batch := list(islice(alike, IMAGES_PER_BATCH[self.device.type])):
                yield batch


def _regions(found: Detections, features: torch.Tensor, size: tuple[int, int]) -> Regions:
    features = features.half()
    if not features.isfinite().all():
        raise LatError("V does not fit float16. Set the detector's precision to float32, or choose another backbone.")
    return Regions(
        features=features.cpu().numpy(),
        boxes=found.boxes.float().cpu().numpy(),
        labels=found.labels.int().cpu().numpy(),
        scores=found.scores.float().cpu().numpy(),
        size=size,
    )
