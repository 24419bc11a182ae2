"""The bottom-up and LXMERT feature files: one image per line, with arrays in base64."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pybase64

from ..io.archives import lines
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from .rows import Row, check_values

MAX_LINE_BYTES = 2**26
# The columns of each format, keyed by their number. LXMERT has the height before the width.
LAYOUTS = {
    6: ("id", "width", "height", "count", "boxes", "features"),
    10: ("id", "height", "width", "labels", "scores", "attributes", "attribute_scores", "count", "boxes", "features"),
}


def read_tsv(name: str, stream: IO[bytes]) -> Iterator[Row]:
    for number, line in lines(name, stream, MAX_LINE_BYTES):
        cells = _cells(line)
        image = bytes(cells[0][:200]).decode(errors="replace").strip()
        if image.lower() in ("image_id", "img_id"):  # a header row
            continue
        if len(cells) == 1 and number == 1:
            raise LatError(
                f"{name} is not a feature file: its first line has no tabs. "
                "Word vectors need no import: give their path as `weights` of `embeddings.glove` in params.yaml."
            )
        where = f"{name}, line {number}, image {image[:60]!r}"
        try:
            if len(cells) not in LAYOUTS:
                raise ValueError(f"it has {len(cells)} tab-separated columns, where bottom-up has 6 and LXMERT 10")
            regions = _regions(dict(zip(LAYOUTS[len(cells)], cells, strict=True)))
        except ValueError as error:
            raise LatError(f"{where} is damaged: {error}. Fix or remove that line.") from None
        yield Row(where, image, regions)


def _cells(line: bytes) -> list[memoryview]:
    """Splits at tabs without copying. On lines this long, `bytes.split` takes half the time of an import."""
    view, cells, start = memoryview(line), [], 0
    while (tab := line.find(b"\t", start)) >= 0:
        cells.append(view[start:tab])
        start = tab + 1
    tail = line[-4:]
    return [*cells, view[start : len(line) - len(tail) + len(tail.rstrip(b"\r\n"))]]


def _regions(cells: dict[str, memoryview]) -> Regions:
    count, width, height = (int(bytes(cells[key])) for key in ("count", "width", "height"))

    def array(key: str, dtype: type, per_region: int | None = 1) -> np.ndarray:
        text = cells[key]
        if text[:2] == b"b'":  # the original script, run under Python 3, writes the repr of bytes
            text = text[2:-1]
        try:
            values: np.ndarray = np.frombuffer(pybase64.b64decode(text, validate=True), dtype)
        except ValueError:
            raise ValueError(f"its {key} are not whole numbers of base64 {np.dtype(dtype)}") from None
        if len(values) != count * (per_region or len(values) // max(count, 1)):
            raise ValueError(f"its {key} have {len(values):,} values, which do not fit {count} boxes")
        return values

    labelled = "labels" in cells
    regions = Regions(
        features=array("features", np.float32, None).reshape(count, -1 if count else 0),
        boxes=array("boxes", np.float32, 4).reshape(count, 4),
        size=(width, height),
        labels=array("labels", np.int64) if labelled else None,
        scores=array("scores", np.float32) if labelled else None,
        # A script with no attribute head fills both of their columns with zeros.
        attributes=array("attributes", np.int64) if labelled and array("attribute_scores", np.float32).any() else None,
    )
    return check_values(regions)
