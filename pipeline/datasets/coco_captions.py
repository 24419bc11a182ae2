"""COCO's captions, in Karpathy's split or in COCO's own train and val."""

from typing import Literal

from ..store.tables import Row
from .downloads.origins import Origins
from .downloads.pictures import TRAIN, VAL
from .formats.captions import read_captions
from .published import PublishedSettings


class Settings(PublishedSettings):
    split: Literal["karpathy", "official"] = "karpathy"

    def needs(self) -> list[str]:
        return ["karpathy" if self.split == "karpathy" else "coco_annotations", TRAIN, VAL]

    def rows(self, origins: Origins) -> list[Row]:
        if self.split == "karpathy":
            return read_captions(origins.find("karpathy", "dataset_coco.json"))
        paths = {split: origins.find("coco_annotations", f"captions_{split}2014.json") for split in ("train", "val")}
        return [row for split, path in paths.items() for row in read_captions(path, split)]
