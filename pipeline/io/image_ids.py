"""Recognising one image under the different names that files give it."""

import re
from collections.abc import Container, Iterable

from ..runtime.errors import LatError, some
from .image_files import SUFFIXES

# COCO and Visual Genome both number their images from 1, so Genome's keys carry this prefix.
GENOME_PREFIX = "genome/"

_SUFFIXES = re.compile(f"({'|'.join(map(re.escape, [*SUFFIXES, '.npz']))})+$", re.IGNORECASE)
_GENOME_FOLDER = re.compile(r"(^|/)(genome(_[^/]*)?|VG_100K(_2)?)/[1-9][0-9]{0,7}(\.[^/]*)?$", re.IGNORECASE)
_COCO_FILE = re.compile(r"(^|/)(COCO_[a-z]+[0-9]{4}_[0-9]+|[0-9]{12})(\.[^/]*)?$")


def image_id(name: str) -> str:
    """`val2014/COCO_val2014_000000000042.jpg`, `000000000042.jpg.npz` and `42` give `42`. Others give their stem."""
    stem = _SUFFIXES.sub("", name.rpartition("/")[2])
    number = re.fullmatch(r"(?:COCO_[a-z]+[0-9]{4}_)?0*([0-9]+)", stem)
    return number[1] if number else stem


def image_key(name: str, from_genome: bool = False) -> str:
    """The image's id, with a prefix if it is Visual Genome's: `VG_100K/6.jpg` gives `genome/6`."""
    if from_genome or _GENOME_FOLDER.search(name):
        return GENOME_PREFIX + image_id(name)
    return image_id(name)


def find_key(name: str, keys: Container[str]) -> str | None:
    """The image's key, if it is among `keys`. A plain name such as `6.jpg` may also be Genome's."""
    candidates = [image_key(name)]
    if not _COCO_FILE.search(name):
        candidates.append(image_key(name, from_genome=True))
    return next((key for key in candidates if key in keys), None)


def check_names(names: Iterable[str]) -> None:
    """Python decodes a file name that is not UTF-8 to surrogate characters, which no table or store can hold."""
    if invalid := [ascii(name) for name in names if re.search("[\ud800-\udfff]", name)]:
        raise LatError(f"These file names are not UTF-8. Rename them: {some(invalid)}.")
