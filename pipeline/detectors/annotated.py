"""Boxes and labels that people drew: COCO's `instances*.json` or Visual Genome's `objects.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NotRequired, Self

import torch
from PIL import Image
from pydantic import Field, field_validator
from torch import Tensor
from typing_extensions import TypedDict

from lat.pipeline.datasets.records import parse_records
from lat.pipeline.detectors.base import Detections, Detector, DetectorSettings, Files, Size
from lat.pipeline.downloads import fetch_file
from lat.pipeline.errors import LatError
from lat.pipeline.image_ids import image_id


class CocoImage(TypedDict):
    id: int
    file_name: str
    width: Annotated[int, Field(gt=0)]
    height: Annotated[int, Field(gt=0)]


class CocoBox(TypedDict):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: NotRequired[bool]


class CocoCategory(TypedDict):
    id: int
    name: str


class CocoFile(TypedDict):
    images: list[CocoImage]
    annotations: list[CocoBox]
    categories: list[CocoCategory]


class GenomeBox(TypedDict):
    x: float
    y: float
    w: float
    h: float
    names: list[str]


class GenomeImage(TypedDict):
    image_id: int
    objects: list[GenomeBox]


Box = tuple[float, float, float, float, str]  # x, y, width, height, label
Annotation = tuple[list[Box], Size | None]  # with the size of the image that they were drawn on, where stated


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
            for key, annotation in _read(path):
                if self.images.setdefault(key, annotation) != annotation:
                    raise LatError(f"The image {key} is annotated twice, differently. The second time is in {path}.")
        self.classes = sorted({box[4] for boxes, _ in self.images.values() for box in boxes})
        self._ids = {name: index for index, name in enumerate(self.classes)}

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        """(R, 5) corners and label, the largest boxes first."""
        if image_id(name) not in self.images:
            raise ValueError("no annotation file lists it")
        boxes, drawn_on = self.images[image_id(name)]
        if drawn_on == image.size[::-1] != image.size:
            raise ValueError(f"it is {image.width}x{image.height}, and was annotated turned on its side")
        boxes = sorted(boxes, key=lambda box: -box[2] * box[3])[: self.max_regions]
        rows = torch.tensor([[x, y, x + w, y + h, self._ids[label]] for x, y, w, h, label in boxes]).float().view(-1, 5)
        size = torch.tensor(image.size * 2)
        rows[:, :4] = (rows[:, :4] * (size / torch.tensor((drawn_on or image.size) * 2))).clamp(min=0).minimum(size)
        return rows

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        return [Detections(rows[:, :4], rows[:, 4].long(), torch.ones_like(rows[:, 4])) for rows in inputs]


def _read(path: Path) -> Iterator[tuple[str, Annotation]]:
    data = path.read_bytes()
    if data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"["):
        for picture in parse_records(data, list[GenomeImage], path, "Visual Genome's object file"):
            named = [(box, box["names"][0].strip().lower()) for box in picture["objects"] if box["names"]]
            yield str(picture["image_id"]), ([(b["x"], b["y"], b["w"], b["h"], label) for b, label in named], None)
        return
    coco = parse_records(data, CocoFile, path, "a COCO instance file")
    names = {category["id"]: category["name"] for category in coco["categories"]}
    boxes: dict[int, list[Box]] = {image["id"]: [] for image in coco["images"]}
    for index, box in enumerate(coco["annotations"]):
        if box["image_id"] not in boxes or box["category_id"] not in names:
            raise LatError(f"{path}: annotations[{index}] names an image or a category that the file does not list.")
        if not box.get("iscrowd"):  # a crowd's box holds many objects
            boxes[box["image_id"]].append((*box["bbox"], names[box["category_id"]]))
    for image in coco["images"]:
        yield image_id(image["file_name"]), (boxes[image["id"]], (image["width"], image["height"]))
