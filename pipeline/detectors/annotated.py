"""Boxes and labels that people drew: COCO's `instances*.json` or Visual Genome's `objects.json`."""

from pathlib import Path
from typing import Self

import torch
from PIL import Image
from pydantic import Field, field_validator
from torch import Tensor

from ..datasets.formats.box_files import Annotation, read_boxes
from ..io.downloads import fetch_file
from ..io.image_ids import find_key
from ..runtime.errors import LatError
from .base import Detections, Detector, DetectorSettings, Files, Size


class Settings(DetectorSettings):
    by_name = True

    annotations: list[str] = Field(default_factory=list)
    max_regions: int = Field(100, ge=1)

    @field_validator("annotations", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    def with_annotations(self, paths: list[str]) -> Self:
        return self.model_copy(update={"annotations": self.annotations or paths})

    def fetch(self) -> Files:
        if not self.annotations:
            raise LatError("Set `annotations` to COCO's instances*.json or Visual Genome's objects.json.")
        return {f"annotations {index}": fetch_file(path, "annotations") for index, path in enumerate(self.annotations)}

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return Annotations([file.path for role, file in files.items() if role != "backbone"], self.max_regions)


class Annotations(Detector):
    def __init__(self, paths: list[Path], max_regions: int) -> None:
        self.max_regions = max_regions
        self.images: dict[str, Annotation] = {}
        for path in paths:
            for key, annotation in read_boxes(path):
                if self.images.setdefault(key, annotation) != annotation:
                    raise LatError(f"The image {key} is annotated twice, differently. The second time is in {path}.")
        self.classes = sorted({box[4] for boxes, _ in self.images.values() for box in boxes})
        self._ids = {name: index for index, name in enumerate(self.classes)}

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        """(R, 5) corners and label, the largest boxes first."""
        if not (key := find_key(name, self.images)):
            raise ValueError("no annotation file lists it")
        boxes, drawn_on = self.images[key]
        if drawn_on == image.size[::-1] != image.size:
            raise ValueError(f"it is {image.width}x{image.height}, and was annotated turned on its side")
        boxes = sorted(boxes, key=lambda box: -box[2] * box[3])[: self.max_regions]
        rows = torch.tensor([[x, y, x + w, y + h, self._ids[label]] for x, y, w, h, label in boxes]).float().view(-1, 5)
        size = torch.tensor(image.size * 2)
        rows[:, :4] = (rows[:, :4] * (size / torch.tensor((drawn_on or image.size) * 2))).clamp(min=0).minimum(size)
        return rows

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        return [Detections(rows[:, :4], rows[:, 4].long(), torch.ones_like(rows[:, 4])) for rows in inputs]
