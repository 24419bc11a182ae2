"""The ids of the images in HDF5 files that don't hold them, from the `ids` setting."""

import re
from pathlib import Path
from typing import Any

from ..io.class_names import read_names
from ..io.file_formats import describe_format, is_binary, read_head
from ..io.files import read_json
from ..runtime.console import say
from ..runtime.errors import LatError, some


class RowIds:
    """Each file of ids goes with the next HDF5 file that needs one. GQA's one file goes with all of its parts."""

    def __init__(self, names: list[str]) -> None:
        self._unused = [Path(name).expanduser() for name in names]
        self._gqa_info: dict[str, Any] = {}

    def take(self, features: Path, count: int) -> list[str]:
        """The id of each of the `count` images in `features`."""
        content = self._gqa_info or self._read_next(features)
        if _is_gqa_info(content):
            self._gqa_info = content
        rows = _ids_and_rows(content, features)
        if len(rows) != count:
            raise LatError(f"{features} has {count:,} images, and `ids` gives {len(rows):,} for it.")
        id_of_row = {row: image for image, row in rows}
        if id_of_row.keys() != set(range(count)):
            raise LatError(f"`ids` must give {features} one id for each row from 0 to {count - 1}.")
        return [id_of_row[row] for row in range(count)]

    def region_count(self, image: str) -> int | None:
        """How many of the image's regions are not padding. Only GQA's file says."""
        return self._gqa_info.get(image, {}).get("objectsNum")

    def check_all_used(self) -> None:
        if self._unused:
            raise LatError(f"`ids` is for HDF5 files that hold no ids, and none is left for {some(self._unused)}.")

    def _read_next(self, features: Path) -> Any:
        if not self._unused:
            raise LatError(
                f"{features} does not say which image each row is. Give --ids, or `ids` in params.yaml: a text file "
                "with one id per line in the order of the rows, or a JSON object of ids and their rows."
            )
        path = self._unused.pop(0)
        if is_binary(head := read_head(path)) or path.suffix.lower() in (".pkl", ".pickle"):
            raise LatError(f"`ids` takes text or JSON. {path} is {describe_format(head)}.")
        say(f"Taking the ids of {features} from {path}.")
        return read_json(path) if path.suffix.lower() == ".json" else read_names(path)


def _ids_and_rows(content: Any, features: Path) -> list[tuple[str, int]]:
    if isinstance(content, list) and all(isinstance(image, str | int) for image in content):
        return [(str(image), row) for row, image in enumerate(content)]
    if isinstance(content, dict) and all(isinstance(row, int) for row in content.values()):
        return list(content.items())
    if not _is_gqa_info(content):
        raise LatError(f"The ids of {features} must be a list, an object of ids and rows, or gqa_objects_info.json.")
    part = re.search(r"_([0-9]+)$", features.stem)
    if not part:
        raise LatError(f"GQA's ids go with numbered files such as gqa_objects_0.h5, and not with {features}.")
    return [(image, entry["idx"]) for image, entry in content.items() if entry["file"] == int(part[1])]


def _is_gqa_info(content: Any) -> bool:
    if not isinstance(content, dict):
        return False
    return all(isinstance(entry, dict) and "file" in entry and "idx" in entry for entry in content.values())
