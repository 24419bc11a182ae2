"""Finding the images of published data sets. An image gets the same name in every data set that uses it."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ...io.files import cache_folder
from ...io.hashing import cached_hashes, hash_json
from ...runtime.errors import LatError, some
from ...store.tables import Row
from .origins import Origins

TRAIN, VAL, TEST, GENOME_IMAGES = "coco_train2014", "coco_val2014", "coco_test2015", "genome_images"
FILE_NAMES = {key: rf"COCO_{key.removeprefix('coco_')}_([0-9]{{12}})\.jpg" for key in (TRAIN, VAL, TEST)}
FILE_NAMES |= {GENOME_IMAGES: r"([0-9]+)\.jpg"}


def numbered_files(origins: Origins, key: str) -> dict[int, Path]:
    pattern, folder = re.compile(f"(?:.*/)?{FILE_NAMES[key]}", re.IGNORECASE), origins.folder(key)
    return {int(match[1]): folder / name for name in origins.files(key) if (match := pattern.fullmatch(name))}


def locate(origins: Origins, rows: list[Row], coco_sets: Collection[str]) -> list[Path]:
    """Each row's image file. A row has COCO's `image_id`, a `genome_id`, or both. With both, COCO's file is used."""
    coco = {number: path for key in coco_sets for number, path in numbered_files(origins, key).items()}
    genome: dict[int, Path] = {}
    if any("genome_id" in row and row.get("image_id") not in coco for row in rows):
        origins.fetch([GENOME_IMAGES])
        genome = numbered_files(origins, GENOME_IMAGES)
    paths = [coco.get(row.get("image_id", -1)) or genome.get(row.get("genome_id", -1)) for row in rows]
    if absent := {_describe(row) for row, path in zip(rows, paths, strict=True) if path is None}:
        folders = ", ".join(str(origins.folder(key)) for key in [*coco_sets, *[GENOME_IMAGES] * bool(genome)])
        raise LatError(f"{len(absent):,} images are not in {folders}: {some(sorted(absent))}.")
    return list(filter(None, paths))


def name_images(rows: list[Row], paths: list[Path]) -> tuple[Path, dict[str, str]]:
    """Gives each row its `image`. Returns a folder of links to the files' folders, and each name's content hash."""
    folders: dict[str, Path] = {}
    names: dict[Path, str] = {}
    for path in sorted(set(paths)):
        coco = re.match(r"coco_[a-z]+[0-9]{4}", path.name.lower())
        link = coco[0] if coco else f"genome_{path.parent.name}"
        while (
            folders.setdefault(link, path.parent) != path.parent
        ):  # the user's copy may be spread over several folders
            link += "_"
        names[path] = f"{link}/{path.name}"
    top = cache_folder() / "datasets" / "links" / hash_json({link: str(path) for link, path in folders.items()})[:16]
    top.mkdir(parents=True, exist_ok=True)
    for link, folder in folders.items():
        with suppress(FileExistsError):
            (top / link).symlink_to(folder)
    for row, path in zip(rows, paths, strict=True):
        row["image"] = names[path]
    return top, cached_hashes(top, sorted(names.values()))


def _describe(row: Row) -> str:
    return f"Genome {row['genome_id']}" if "genome_id" in row else f"COCO {row['image_id']}"
