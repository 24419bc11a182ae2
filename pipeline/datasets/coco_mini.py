"""A few thousand of COCO's val2014 images with their VQA v2 questions and captions, split by image."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import Field
from rich.filesize import decimal

from ..io.downloads import download
from ..io.files import cache_folder
from ..io.hashing import hash_json
from ..io.unpacking import require_space
from ..runtime.console import progress, say
from ..runtime.threads import map_ahead
from ..store.tables import SPLITS, Row
from .counts import mark_by_wording
from .downloads.origins import Origins
from .downloads.pictures import VAL, locate
from .formats.captions import read_captions
from .published import PublishedSettings, read_published_vqa

# Assigned by position, so that asking for more images leaves the earlier ones in their splits.
SPLIT_CYCLE = ("train", "val", "test", *["train"] * 5)
IMAGE_BYTES = 165_000  # val2014's mean
CONNECTIONS = 8


class Settings(PublishedSettings):
    images: int = Field(2000, ge=3)

    def needs(self) -> list[str]:
        return ["vqa_v2", "karpathy"]

    def rows(self, origins: Origins) -> list[Row]:
        questions = read_published_vqa(origins, 2, "val")
        chosen = sorted({row["image_id"] for row in questions}, key=hash_json)[: self.images]
        splits = {number: SPLIT_CYCLE[place % len(SPLIT_CYCLE)] for place, number in enumerate(chosen)}
        questions, captions = (
            [row | {"split": splits[row["image_id"]]} for row in rows if row["image_id"] in splits]
            for rows in (questions, read_captions(origins.find("karpathy", "dataset_coco.json")))
        )
        mark_by_wording(questions)
        return questions + captions

    def describe_splits(self, rows: list[Row]) -> list[str]:
        sizes = Counter(split for _, split in {(row["image"], row["split"]) for row in rows})
        return ["LAT split these pictures itself: " + ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS) + "."]

    def locate(self, origins: Origins, rows: list[Row]) -> list[Path]:
        if origins[VAL].path or not origins[VAL].single:
            origins.fetch([VAL])
            return locate(origins, rows, [VAL])
        folder = cache_folder() / "datasets" / f"coco_mini-{hash_json(origins[VAL].single)[:16]}"
        paths = [folder / f"COCO_val2014_{row['image_id']:012}.jpg" for row in rows]
        if missing := [path for path in dict.fromkeys(paths) if not path.is_file()]:
            say(f"Downloading {len(missing):,} images: {folder} needs about {decimal(len(missing) * IMAGE_BYTES)}.")
            require_space(folder, len(missing) * IMAGE_BYTES)

            def fetch(path: Path) -> Path:
                return download(f"{origins[VAL].single}/{path.name}", path, origins.workaround(VAL))

            with ThreadPoolExecutor(CONNECTIONS) as threads, progress("Downloading", len(missing)) as advance:
                for _ in map_ahead(fetch, missing, threads, ahead=CONNECTIONS):
                    advance(1)
        return paths
