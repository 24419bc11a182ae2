"""Recognising one image under the names that different files give it."""

import re
from collections.abc import Iterable

from ..runtime.errors import LatError, some

_ENDINGS = re.compile(r"(\.(jpe?g|png|webp|bmp|tiff?|gif|npz))+$", re.IGNORECASE)


def image_id(name: str) -> str:
    """`val2014/COCO_val2014_000000000042.jpg`, `000000000042.jpg.npz` and `42` are all `42`. Others are their stem."""
    stem = _ENDINGS.sub("", name.rpartition("/")[2])
    number = re.fullmatch(r"(?:COCO_[a-z]+[0-9]{4}_)?0*([0-9]+)", stem)
    return number[1] if number else stem


def check_names(names: Iterable[str]) -> None:
    """Python gives a file name's bytes that are not UTF-8 as surrogates, which no table or store can hold."""
    if odd := [ascii(name) for name in names if re.search("[\ud800-\udfff]", name)]:
        raise LatError(f"These file names are not UTF-8. Rename them: {some(odd)}.")
