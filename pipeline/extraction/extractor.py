"""Turning images into regions on one device. `Extractor` and what it uses decide the values in a store."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import groupby, islice
from typing import Any, Self

import torch

from ..detectors.base import Detections, DetectorSettings, Files
from ..detectors.networks.backbone import fetch_backbone, load_backbone
from ..detectors.networks.crops import CropEncoder
from ..io.images import channels_first, decode_image
from ..runtime.batch_sizes import IMAGES_PER_BATCH
from ..runtime.device import fastest_dtype
from ..runtime.errors import LatError
from ..store.image_regions import Regions


@dataclass(frozen=True)
class Recipe:
    """A detector's settings, with the local files of the weights that they name."""

    settings: DetectorSettings
    files: Files

    @classmethod
    def fetch(cls, settings: DetectorSettings) -> Self:
        settings.require()
        files = settings.fetch()
        if settings.crops:
            files["backbone"] = fetch_backbone(settings.backbone)
        return cls(settings, files)

    def describe(self) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(),
            "weights_sha256": {role: file.sha256 for role, file in self.files.items()},
        }


@dataclass(frozen=True)
class Prepared:
    pixels: torch.Tensor  # (3, height, width) uint8, for crops
    inputs: torch.Tensor  # for the detector
    detector_size: tuple[int, int]  # of the image as the detector got it, which is `size` unless it was stretched

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[2], self.pixels.shape[1]


class Extractor:
    def __init__(self, recipe: Recipe, device: torch.device, dtype: torch.dtype | None = None) -> None:
        """With no `dtype`, it is chosen from the `precision` setting and the device."""
        self.device, self.max_aspect_ratio = device, recipe.settings.max_aspect_ratio
        self.dtype = dtype or (fastest_dtype(device) if recipe.settings.precision == "auto" else torch.float32)
        self.detector = recipe.settings.load(recipe.files, device, self.dtype)
        self.encoder = None
        if recipe.settings.crops:
            self.encoder = CropEncoder(load_backbone(recipe.files["backbone"], device, self.dtype))

    @property
    def computed_with(self) -> str:
        return f"{self.device.type}, {str(self.dtype).removeprefix('torch.')}, torch {version('torch')}"

    def prepare(self, data: bytes, name: str) -> Prepared:
        """Decodes and resizes an image file's bytes. Safe to call from several threads."""
        image = decode_image(data)
        # A detector's own resizing would shrink the short side of a thin strip to nothing, so it is stretched first.
        shortest = math.ceil(max(image.size) / self.max_aspect_ratio)
        size = max(image.width, shortest), max(image.height, shortest)
        inputs = self.detector.prepare(image if size == image.size else image.resize(size), name)
        return Prepared(torch.from_numpy(channels_first(image)), inputs, size)

    @torch.inference_mode()
    def __call__(self, images: Iterable[Prepared]) -> list[Regions]:
        found: list[tuple[Detections, tuple[int, int]]] = []

        def crops() -> Iterator[torch.Tensor]:
            # Detection runs lazily, as the encoder asks for crops, so finished images can be freed.
            for batch in self._batches(images):
                inputs = torch.stack([image.inputs for image in batch]).to(self.device)
                if inputs.ndim == 4:
                    inputs = inputs.contiguous(memory_format=torch.channels_last)
                detections = self.detector.detect(inputs, [image.detector_size for image in batch])
                detections = list(map(_unstretched, detections, batch))
                found.extend(zip(detections, [image.size for image in batch], strict=True))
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
        for _, same_shape in groupby(images, key=lambda image: image.inputs.shape):
            while batch := list(islice(same_shape, IMAGES_PER_BATCH[self.device.type])):
                yield batch


def _unstretched(found: Detections, image: Prepared) -> Detections:
    if image.detector_size == image.size:
        return found
    scale = found.boxes.new_tensor(image.size * 2) / found.boxes.new_tensor(image.detector_size * 2)
    return replace(found, boxes=found.boxes * scale)


def _regions(found: Detections, features: torch.Tensor, size: tuple[int, int]) -> Regions:
    features = features.half()
    if not (features.isfinite().all() and found.boxes.isfinite().all()):
        raise LatError(
            "The regions hold values that are not finite in float16. Check the weights, or try precision: float32."
        )
    return Regions(
        features=features.cpu().numpy(),
        boxes=found.boxes.float().cpu().numpy(),
        labels=found.labels.int().cpu().numpy(),
        scores=found.scores.float().cpu().numpy(),
        attributes=None if found.attributes is None else found.attributes.int().cpu().numpy(),
        size=size,
    )
