"""Karpathy's caption file, `dataset_coco.json`."""

from pathlib import Path
from typing import Literal

from typing_extensions import TypedDict

from lat.pipeline.datasets.records import read_records
from lat.pipeline.tables import Row


class Sentence(TypedDict):
    raw: str


class Picture(TypedDict):
    cocoid: int
    split: Literal["train", "restval", "val", "test"]
    sentences: list[Sentence]


class CaptionFile(TypedDict):
    images: list[Picture]


def read_karpathy(path: Path) -> list[Row]:
    """Rows of the captions table, with `image_id` in place of `image`."""
    return [
        {"image_id": image["cocoid"], "caption": sentence["raw"], "split": image["split"].replace("restval", "train")}
        for image in read_records(path, CaptionFile, "Karpathy's caption file")["images"]
        for sentence in image["sentences"]
    ]
