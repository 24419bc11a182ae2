"""Finding the image file that a table's cell or an id stands for."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from ..io.image_files import is_image
from .formats.cells import plain_number
from .formats.records import is_id
from .formats.split_names import split_in_folders


class ImageFinder:
    """`files` maps each path under `folder` to its content hash."""

    def __init__(self, folder: Path, files: dict[str, str]) -> None:
        self.files, self.prefix = files, _plain(folder.resolve().as_posix()) + "/"

    def matches(self, cell: str, beside: str = "", split: str | None = None) -> list[str]:
        """The files that a cell could name. Copies of one picture count as one.

        A path from the table's folder, `beside`, comes first. Of several files, those in the row's `split` do.
        """
        for path in (f"{beside}/{cell}", cell):
            if path in self.files:
                return [path]
        found, number = self.with_ending(cell), plain_number(cell)
        if not found and is_id(number):
            found = self.with_ending(number) or self.with_number(int(number))
        if len(found) > 1:
            found = [name for name in found if name.startswith(f"{beside}/")] or found
            found = [name for name in found if split and split_in_folders(name) == split] or found
        return self.distinct(found)

    def with_ending(self, cell: str) -> list[str]:
        """The files whose path ends in the cell, in any letter case, with or without its extension."""
        plain = _plain(cell).removeprefix(self.prefix)
        if "://" in plain:  # the address that the file was downloaded from
            plain = plain.rpartition("/")[2]
        if plain in self._by_ending:
            return self._by_ending[plain]
        # A path from another machine has more folders in front than ours.
        for ending in _endings(plain):
            if whole := [name for name in self._by_ending.get(ending, []) if name.count("/") == ending.count("/")]:
                return whole
        return []

    def with_number(self, number: int) -> list[str]:
        """The images whose name ends in the number, as COCO_val2014_000000000042.jpg does in 42."""
        return self._by_number.get(number, [])

    def distinct(self, names: list[str]) -> list[str]:
        """The first of each set of copies."""
        first: dict[str, str] = {}
        for name in names:
            first.setdefault(self.files[name], name)
        return list(first.values())

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in sorted(self.files):
            for ending in _endings(_plain(name)):
                # A file in an unknown format is found too, so that it is reported as unreadable and not as missing.
                index[ending].append(name)
                if is_image(name):
                    index[ending.rpartition(".")[0]].append(name)
        return index

    @cached_property
    def _by_number(self) -> dict[int, list[str]]:
        index = defaultdict(list)
        for name in filter(is_image, sorted(self.files)):
            if number := re.search(r"[0-9]+$", PurePosixPath(name).stem):
                index[int(number[0])].append(name)
        return index


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").removeprefix("./")


def _endings(path: str) -> list[str]:
    """`a/b.jpg` gives `a/b.jpg` and `b.jpg`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
