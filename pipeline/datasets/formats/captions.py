"""Caption files: Karpathy's `dataset_coco.json`, and COCO's `captions_train2014.json`.

Each reader gives rows of the captions table, without `image`.
"""

from pathlib import Path
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from ...store.tables import Row
from .records import Id, read_records


class Sentence(TypedDict):
    raw: str


class Picture(TypedDict):
    cocoid: Id
    split: Literal["train", "restval", "val", "test"]
    sentences: list[Sentence]


class KarpathyFile(TypedDict):
    images: list[Picture]


class Caption(TypedDict):
    image_id: Id
    caption: str


class CocoFile(TypedDict):
    annotations: list[Caption]


class EitherFile(TypedDict):
    annotations: NotRequired[list[Caption]]


def read_karpathy(path: Path) -> list[Row]:
    return [
        {"image_id": image["cocoid"], "caption": sentence["raw"], "split": image["split"].replace("restval", "train")}
        for image in read_records(path, KarpathyFile, "Karpathy's caption file")["images"]
        for sentence in image["sentences"]
    ]


def read_coco(path: Path, split: str) -> list[Row]:
    return [
        {**caption, "split": split} for caption in read_records(path, CocoFile, "a COCO caption file")["annotations"]
    ]


def read_references(path: Path) -> list[Row]:
    """Reads the captions of a COCO or Karpathy file."""
    captions = read_records(path, EitherFile, "a COCO or Karpathy caption file").get("annotations")
    return read_karpathy(path) if captions is None else list(map(dict, captions))
