"""What the published data sets share. Their `path` is the list of sources, and they fetch what they need of it."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ..io.files import hash_json
from ..store.tables import Row, Tables
from .base import DatasetSettings
from .downloads.origins import Origins
from .downloads.pictures import FILE_NAMES, GENOME_IMAGES, locate, name_images
from .formats.genome import read_genome
from .formats.vqa import read_vqa

HELD_OUT = 20  # one training image in this many is val, where none is published


class PublishedSettings(DatasetSettings):
    @abstractmethod
    def needs(self) -> list[str]:
        """Its sources. Genome's images are also fetched if a question turns out to be on no COCO image."""

    @abstractmethod
    def rows(self, origins: Origins) -> list[Row]:
        """Questions and captions, with the ids that `pictures.locate` takes."""

    def locate(self, origins: Origins, rows: list[Row]) -> list[Path]:
        return locate(origins, rows, [key for key in self.needs() if key in FILE_NAMES and key != GENOME_IMAGES])

    def box_files(self, origins: Origins, rows: list[Row], out: Path) -> dict[str, str]:
        return {}

    def sources(self) -> object:
        origins = Origins(Path(self.path))
        return {key: origins[key].model_dump() for key in self.needs()}

    def read(self, files: dict[str, str], out: Path) -> Tables:
        origins = Origins(Path(self.path))
        origins.fetch(self.needs())
        rows = self.rows(origins)
        folder, images = name_images(rows, self.locate(origins, rows))
        questions, captions = ([row for row in rows if kind in row] for kind in ("question", "caption"))
        return Tables(folder, images, questions, captions, self.box_files(origins, rows, out))


def read_published_vqa(origins: Origins, version: int, split: str) -> list[Row]:
    prefix, key = "v2_" * (version == 2), f"vqa_v{version}"
    if split == "test":
        rows = read_vqa(origins.find(f"{key}_test", f"{prefix}OpenEnded_mscoco_test2015_questions.json"), None, split)
    else:
        names = f"{prefix}OpenEnded_mscoco_{split}2014_questions.json", f"{prefix}mscoco_{split}2014_annotations.json"
        rows = read_vqa(origins.find(key, names[0]), origins.find(key, names[1]), split)
    return rows if version == 2 else [row | {"source": "vqa_v1"} for row in rows]


def hold_out(rows: list[Row]) -> list[Row]:
    """Makes val of some of these training rows' pictures, the same on every machine."""
    pictures = [
        f"coco {row['image_id']}" if row["image_id"] is not None else f"genome {row['genome_id']}" for row in rows
    ]
    held = set(sorted(set(pictures), key=hash_json)[::HELD_OUT])
    for row, picture in zip(rows, pictures, strict=True):
        if picture in held:
            row |= {"split": "val", "count_split": row.get("count_split") and "val"}
    return rows


def read_published_genome(origins: Origins) -> Iterator[Row]:
    return read_genome(origins.find("genome", "question_answers.json"), origins.find("genome", "image_data.json"))
