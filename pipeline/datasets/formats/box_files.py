"""Files of annotated boxes: COCO's `instances*.json` and Visual Genome's `objects.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from ...io.image_ids import image_key
from ...runtime.errors import LatError
from .records import parse_records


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
Annotation = tuple[list[Box], tuple[int, int] | None]  # the boxes, and the image's size if the file gives it


def read_boxes(path: Path) -> Iterator[tuple[str, Annotation]]:
    """Yields each image's key and boxes."""
    data = path.read_bytes()
    if data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"["):
        for picture in parse_records(data, list[GenomeImage], path, what="Visual Genome's object file"):
            named = [(box, box["names"][0].strip().lower()) for box in picture["objects"] if box["names"]]
            yield (
                image_key(str(picture["image_id"]), from_genome=True),
                ([(b["x"], b["y"], b["w"], b["h"], label) for b, label in named], None),
            )
        return
    coco = parse_records(data, CocoFile, path, what="a COCO instance file")
    names = {category["id"]: category["name"] for category in coco["categories"]}
    boxes: dict[int, list[Box]] = {image["id"]: [] for image in coco["images"]}
    for index, box in enumerate(coco["annotations"]):
        if box["image_id"] not in boxes or box["category_id"] not in names:
            raise LatError(f"{path}: annotations[{index}] names an image or a category that the file does not list.")
        if not box.get("iscrowd"):  # a crowd's box holds many objects
            boxes[box["image_id"]].append((*box["bbox"], names[box["category_id"]]))
    for image in coco["images"]:
        yield image_key(image["file_name"]), (boxes[image["id"]], (image["width"], image["height"]))
