"""Checking each imported row against the rows before it."""

import hashlib
from typing import Any

import numpy as np

from ..io.image_ids import image_id, image_key
from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.image_regions import Regions
from .rows import Row, naming_place

OVERHANG = 1.1  # a box that ends beyond this many times the image's size suggests a wrong size
LARGEST_FRACTION = 1.5  # if no box ends beyond this, the boxes are not in pixels


class RowChecker:
    def __init__(self, names: dict[str, list[str]]) -> None:
        self.names = names
        self._hashes: dict[str, str] = {}
        self._first: Row | None = None
        self._furthest_corner = 0.0
        self._overhanging: list[str] = []

    def accept(self, row: Row, content_hash: str) -> str | None:
        """The key to store the row under, or None for an exact repeat."""
        with naming_place(row.where):
            if not image_id(row.name):
                raise ValueError("it has no id")
            key = image_key(row.name, row.from_genome)
            for role, ids in _ids(row.regions).items():
                if role in self.names and ids.max(initial=0) >= len(self.names[role]):
                    raise ValueError(
                        f"it has the id {ids.max()}, and `{role}` has only {len(self.names[role]):,} names"
                    )
            if len(row.regions.boxes):
                self._first = self._first or row
                if _layout(row.regions) != _layout(self._first.regions):
                    raise ValueError(f"it differs from {self._first.where} in the features' width, or in having labels")
                corner = row.regions.boxes[:, 2:].max(axis=0)
                self._furthest_corner = max(self._furthest_corner, float(corner.max()))
                if (corner > OVERHANG * np.array(row.regions.size)).any():
                    self._overhanging.append(key)
            is_new = key not in self._hashes
            if self._hashes.setdefault(key, content_hash) != content_hash:
                raise ValueError(f"an earlier row has the id {key} too, with other values")
        return key if is_new else None

    def check_boxes(self) -> None:
        """Looks at the boxes of all rows together, since one image's may be small or overhang by chance."""
        if 0 < self._furthest_corner <= LARGEST_FRACTION:
            raise LatError("The boxes are fractions of the image, and must be in pixels. Multiply them by its size.")
        if self._overhanging:
            say(f"Boxes reach far outside these images, so check their width and height: {some(self._overhanging)}.")

    def names_in_use(self) -> dict[str, list[str]]:
        if not self._first:
            raise LatError("The files hold no regions.")
        return {"classes": []} | {role: self.names[role] for role in _ids(self._first.regions) if role in self.names}


def digest(regions: Regions) -> str:
    """An imported image's content hash. There is no image file, so the hash is of its regions."""
    state = hashlib.sha256(repr(regions.size).encode())
    for array in (regions.features, regions.boxes, regions.labels, regions.scores, regions.attributes):
        state.update(b"" if array is None else np.ascontiguousarray(array).data)
    return state.hexdigest()


def _ids(regions: Regions) -> dict[str, np.ndarray]:
    columns = {"classes": regions.labels, "attributes": regions.attributes}
    return {role: ids for role, ids in columns.items() if ids is not None}


def _layout(regions: Regions) -> Any:
    return regions.features.shape[1], list(_ids(regions))
