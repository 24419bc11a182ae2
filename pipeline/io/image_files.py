"""Finding image files by their names."""

import re
from pathlib import Path

from ..runtime.console import say
from ..runtime.errors import LatError, some
from .files import list_files

SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".pjpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"),
    *(".avif", ".heic", ".heif", ".hif", ".jp2", ".ppm", ".pgm"),
)


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_box_file(name: str) -> bool:
    """Whether the name is that of a COCO or Visual Genome file of boxes."""
    return bool(re.fullmatch(r"(.*/)?(instances[^/]*|objects)\.json", name.lower()))


def list_images(folder: Path) -> list[str]:
    """The images under a folder, at any depth. The other files are named in a message, so none is lost unnoticed."""
    files = list_files(folder)
    images = list(filter(is_image, files))
    if not images:
        raise LatError(f"{folder} holds no images ({', '.join(SUFFIXES)}).")
    if others := [name for name in files if not is_image(name)]:
        say(f"Skipping {len(others):,} files that are not in an image format that LAT reads: {some(others)}.")
    return images
