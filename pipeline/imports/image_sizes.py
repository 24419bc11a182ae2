"""The images' widths and heights from the `sizes` setting, for feature files that don't hold them."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from ..io.file_formats import describe_format, read_head
from ..io.files import list_files, read_json
from ..io.image_files import is_image
from ..io.image_ids import GENOME_PREFIX, image_id, image_key
from ..runtime.errors import LatError, some
from .rows import Size

ID_FIELDS = ("image_id", "id", "file_name", "image", "name")  # the first that a table has is read
SIZES_TAKEN = (
    "the folder of images; a CSV or JSON file with each image's id, width and height, such as COCO's annotations; "
    "VinVL's hw.tsv; or one size for all, such as 640x480"
)


class ImageSizes:
    def __init__(self, sources: list[str], both_kinds: bool) -> None:
        """With `both_kinds`, there are features of Visual Genome's images and of others, which share numbers."""
        self._both_kinds = both_kinds
        self._size_of_all: Size | None = None
        self._found: dict[str, list[Size | Path]] = {}  # an image file is opened only when its size is asked for
        for source in sources:
            if match := re.fullmatch(r"([0-9]+)x([0-9]+)", source):
                if len(sources) > 1:
                    raise LatError(f"`sizes` has {source} for all images, so it can have nothing else.")
                self._size_of_all = int(match[1]), int(match[2])
                continue
            for name, size in _read_source(Path(source).expanduser()):
                self._found.setdefault(image_key(name), []).append(size)

    def find(self, name: str, from_genome: bool) -> Size:
        if self._size_of_all:
            return self._size_of_all
        if not self._found:
            raise LatError(
                f"The features of image {name} come without its width and height. "
                f"Give --sizes, or `sizes` in params.yaml: {SIZES_TAKEN}."
            )
        keys = [image_key(name, from_genome)]
        if not self._both_kinds:
            keys += [image_id(name), image_key(name, from_genome=True)]
        key = next((key for key in keys if key in self._found), None)
        if key is None:
            raise LatError(f"`sizes` has no image with the id {keys[0]}. It has {some(list(self._found))}.")
        sizes = {_measure(each) if isinstance(each, Path) else each for each in self._found[key]}
        if len(sizes) > 1:
            raise LatError(f"`sizes` gives the id {key} several sizes: {some(sorted(sizes))}.")
        return sizes.pop()


def _read_source(path: Path) -> list[tuple[str, Size | Path]]:
    if not path.exists():
        raise LatError(f"{path} does not exist. `sizes` takes {SIZES_TAKEN}.")
    found: list[tuple[str, Size | Path]]
    if path.is_dir():
        found = [((path / name).as_posix(), path / name) for name in list_files(path) if is_image(name)]
    else:
        try:
            found = [_name_and_size(path, record) for record in _records(path)]
        except (ValueError, TypeError, AttributeError, LookupError, csv.Error):
            raise LatError(f"{path} is {describe_format(read_head(path))}. `sizes` takes {SIZES_TAKEN}.") from None
    if not found:
        raise LatError(f"{path} holds no images. `sizes` takes {SIZES_TAKEN}.")
    return found


def _records(path: Path) -> list[dict[str, Any]]:
    if path.suffix.lower() == ".json":
        content = read_json(path)
        if isinstance(content, list):
            return content
        return content["images"] if "images" in content else [entry | {"id": key} for key, entry in content.items()]
    lines = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    if "\t[{" in lines[0]:  # VinVL's hw.tsv
        rows = (line.split("\t") for line in lines)
        return [json.loads(sizes)[0] | {"id": image} for image, sizes in rows]
    delimiter = max(",;\t", key=lines[0].count)
    header, *rows_of_cells = csv.reader(lines, delimiter=delimiter)
    fields = [field.strip().lower() for field in header]
    return [dict(zip(fields, cells, strict=False)) for cells in rows_of_cells if any(cells)]


def _name_and_size(path: Path, record: dict[str, Any]) -> tuple[str, Size]:
    field = next((field for field in ID_FIELDS if field in record), None)
    width, height = (str(record.get(side)).strip().removesuffix(".0") for side in ("width", "height"))
    if not (field and width.isdigit() and height.isdigit()):
        raise LatError(f"{path} must give each image an `id`, a `width` and a `height`. It has {record!s:.200}.")
    prefix = GENOME_PREFIX if "VG_100K" in str(record.get("url")) else ""  # as in Genome's image_data.json
    return prefix + str(record[field]).strip(), (int(width), int(height))


def _measure(path: Path) -> Size:
    """The size of the upright image, from its header."""
    from PIL import ExifTags  # not at the top, so that other imports start without the image decoders

    from ..io.images import DECODE_ERRORS, open_image

    try:
        with open_image(path) as image:
            is_on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if is_on_its_side else image.size
    except DECODE_ERRORS as error:
        raise LatError(f"The size of {path} can't be read: {error}.") from None
