"""What the published data sets share. Their `path` is data/sources.yaml, from which each fetches what it needs."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ..io.hashing import hash_json, hash_path
from ..store.tables import Row, Tables, separate_left_out
from .base import DatasetSettings
from .downloads.origins import Origins
from .downloads.pictures import FILE_NAMES, GENOME_IMAGES, locate, name_images
from .formats.genome import read_genome
from .formats.vqa import read_vqa

HELD_OUT = 20  # where no val split is published, one training image in this many becomes val


class PublishedSettings(DatasetSettings):
    @abstractmethod
    def needs(self) -> list[str]:
        """The keys of its sources. Genome's images are also fetched if a question turns out to be on no COCO image."""

    @abstractmethod
    def rows(self, origins: Origins) -> list[Row]:
        """Questions and captions, with the ids that `pictures.locate` takes."""

    def locate(self, origins: Origins, rows: list[Row]) -> list[Path]:
        return locate(origins, rows, [key for key in self.needs() if key in FILE_NAMES and key != GENOME_IMAGES])

    def box_files(self, origins: Origins, rows: list[Row], out: Path) -> dict[str, str]:
        return {}

    def describe_splits(self, rows: list[Row]) -> list[str]:
        """Notes on any split that is LAT's own, and not the data set's."""
        pictures = {row["image"] for row in rows if row["split"] == "train"}
        held_out = {row["image"] for row in rows if row.get("held_out")}
        if not held_out:
            return []
        share = f"{len(held_out):,} of its {len(pictures | held_out):,} training pictures"
        return [f"This data set publishes no val split, so LAT moved {share} to val."]

    def file_hashes(self) -> dict[str, str]:
        """One hash for each source that it needs: of the user's own copy if there is one, or else of its URLs."""
        origins = Origins(Path(self.path))
        keys = [*self.needs(), GENOME_IMAGES] if "genome" in self.needs() else self.needs()
        contents = {key: hash_path(origins.folder(key)) if origins[key].path else None for key in keys}
        return {key: hash_json([origins[key].model_dump(), contents[key]]) for key in keys}

    def read(self, files: dict[str, str], out: Path) -> Tables:
        origins = Origins(Path(self.path))
        origins.fetch(self.needs())
        rows, left_out = separate_left_out(self.rows(origins))
        folder, images = name_images(rows, self.locate(origins, rows))
        questions, captions = ([row for row in rows if kind in row] for kind in ("question", "caption"))
        return Tables(
            folder,
            images,
            questions,
            captions,
            self.box_files(origins, rows, out),
            left_out=left_out,
            notes=self.describe_splits(rows),
        )


def read_published_vqa(origins: Origins, version: int, split: str) -> list[Row]:
    prefix, key = "v2_" * (version == 2), f"vqa_v{version}"
    if split == "test":
        rows = read_vqa(origins.find(f"{key}_test", f"{prefix}OpenEnded_mscoco_test2015_questions.json"), None, split)
    else:
        names = f"{prefix}OpenEnded_mscoco_{split}2014_questions.json", f"{prefix}mscoco_{split}2014_annotations.json"
        rows = read_vqa(origins.find(key, names[0]), origins.find(key, names[1]), split)
    return rows if version == 2 else [row | {"source": "vqa_v1"} for row in rows]


def hold_out(rows: list[Row]) -> list[Row]:
    """Moves the rows of some training pictures to val. Every machine picks the same ones."""
    pictures = [
        f"coco {row['image_id']}" if row["image_id"] is not None else f"genome {row['genome_id']}" for row in rows
    ]
    held = set(sorted(set(pictures), key=hash_json)[::HELD_OUT])
    for row, picture in zip(rows, pictures, strict=True):
        if picture in held:
            row |= {"split": "val", "count_split": row.get("count_split") and "val", "held_out": True}
    return rows


def read_published_genome(origins: Origins) -> Iterator[Row]:
    return read_genome(origins.find("genome", "question_answers.json"), origins.find("genome", "image_data.json"))
