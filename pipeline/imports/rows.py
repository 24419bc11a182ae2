"""One image of a feature file, checked."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pybase64

from ..runtime.errors import LatError
from ..store.image_regions import Regions

FLOAT16_MAX = float(np.finfo(np.float16).max)

Size = tuple[int, int]  # width and height
SizeOf = Callable[[str], Size]  # gives an image's size by its name, for files that don't hold it


@dataclass(frozen=True)
class Row:
    where: str  # the file, and the line and id if it has lines
    name: str
    regions: Regions
    from_genome: bool = False


@contextmanager
def naming_place(where: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise LatError(f"{where} can't be imported: {error}.") from None


def decode_array(text: bytes | memoryview, name: str, dtype: type, count: int, per_region: int | None) -> np.ndarray:
    """The flat values of `count` regions, from base64. With no `per_region`, any equal number of them will do."""
    if text[:2] == b"b'":  # the original script, run under Python 3, writes the repr of bytes
        text = text[2:-1]
    try:
        values: np.ndarray = np.frombuffer(pybase64.b64decode(text, validate=True), dtype)
    except ValueError:
        raise ValueError(f"its {name} are not whole numbers of base64 {np.dtype(dtype)}") from None
    if len(values) != count * (per_region or len(values) // max(count, 1)):
        raise ValueError(f"its {name} have {len(values):,} values, which do not fit {count} boxes")
    return values


def check_values(regions: Regions) -> Regions:
    """Raises ValueError for what a store could not hold, or a model could not use."""
    if min(regions.size) < 1:
        raise ValueError(f"the image's size is {regions.size[0]}x{regions.size[1]}")
    low, high = regions.features.min(initial=0), regions.features.max(initial=0)
    if not -FLOAT16_MAX <= low <= high <= FLOAT16_MAX:
        raise ValueError("its features are not all finite in float16")
    if not np.isfinite(regions.boxes).all() or (regions.boxes[:, 2:] < regions.boxes[:, :2]).any():
        raise ValueError("its boxes are not corners x1, y1, x2, y2")
    if regions.scores is not None and not np.isfinite(regions.scores).all():
        raise ValueError("its scores are not finite")
    if any(ids is not None and ((ids < 0) | (ids >= 2**31)).any() for ids in (regions.labels, regions.attributes)):
        raise ValueError("its class or attribute ids are out of range")
    return regions
