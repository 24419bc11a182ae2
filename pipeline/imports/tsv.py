"""The bottom-up, LXMERT and VinVL feature files: one image per line, with arrays in base64."""

from collections.abc import Iterator
from functools import partial
from io import BufferedReader

import numpy as np

from ..io.archives import lines, naming_damage
from ..io.file_formats import HEAD_BYTES, WORD_VECTORS, describe_format, is_binary
from ..runtime.console import say
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from .feature_files import FORMATS_READ
from .rows import Row, SizeOf, check_values, decode_array
from .vinvl import vinvl_regions

MAX_LINE_BYTES = 2**26
# The columns of each format, keyed by their number. LXMERT has the height before the width.
LAYOUTS = {
    6: ("id", "width", "height", "count", "boxes", "features"),
    10: ("id", "height", "width", "labels", "scores", "attributes", "attribute_scores", "count", "boxes", "features"),
}
VINVL_COLUMNS = (2, 3)


def read_tsv(name: str, stream: BufferedReader, size_of: SizeOf, classes: tuple[str, ...] = ()) -> Iterator[Row]:
    with naming_damage(name):
        head = stream.peek(HEAD_BYTES)[:HEAD_BYTES]
    if head.strip() and (is_binary(head.partition(b"\t")[0]) or b"\t" not in head.lstrip().partition(b"\n")[0]):
        raise LatError(f"{name} is {describe_format(head)}. {_advice(head)}")
    columns = 0
    for number, line in lines(name, stream, MAX_LINE_BYTES):
        cells = _cells(line)
        image = bytes(cells[0][:200]).decode(errors="replace").strip()
        if image.lower() in ("image_id", "img_id"):  # a header row
            continue
        if not columns and not _is_feature_row(cells):
            raise LatError(
                f"{name}, line {number} has {len(cells)} tab-separated columns that are not features. A bottom-up row "
                "has 6, LXMERT's has 10, and VinVL's has an id with either JSON or a count and base64."
            )
        columns = columns or len(cells)
        where = f"{name}, line {number}, image {image[:60]!r}"
        try:
            if len(cells) != columns:
                raise ValueError(f"it has {len(cells)} tab-separated columns, where the first row has {columns}")
            if columns in VINVL_COLUMNS:
                regions = vinvl_regions(where, cells[1:], partial(size_of, image), classes)
            else:
                regions = _regions(dict(zip(LAYOUTS[columns], cells, strict=True)))
        except (ValueError, TypeError) as error:
            raise LatError(f"{where} can't be imported: {error}. Fix or remove that line.") from None
        yield Row(where, image, regions)
    if not columns:
        say(f"{name} has no rows.")


def _advice(head: bytes) -> str:
    if describe_format(head) == WORD_VECTORS:
        return "Those need no import: give their path as `weights` of `embeddings.glove` in params.yaml."
    return FORMATS_READ


def _is_feature_row(cells: list[memoryview]) -> bool:
    if len(cells) == 2:
        return cells[1][:1] in (b"{", b"[")
    return len(cells) in (*LAYOUTS, *VINVL_COLUMNS) and bytes(cells[1]).strip().isdigit()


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
        return decode_array(cells[key], key, dtype, count, per_region)

    # `lat export` writes -1 for the labels of a store that has none.
    labelled = "labels" in cells and (array("labels", np.int64) != -1).any()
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
