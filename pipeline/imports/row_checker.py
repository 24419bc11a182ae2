"""Checking each imported row against the rows before it."""

import hashlib
from typing import Any

import numpy as np

from ..io.image_ids import image_id, image_key
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from .rows import Row, naming_row


class RowChecker:
    def __init__(self, names: dict[str, list[str]]) -> None:
        self.names = names
        self._hashes: dict[str, str] = {}
        self._first: Row | None = None

    def accept(self, row: Row, content_hash: str) -> str | None:
        """The key to store the row under, or None for an exact repeat."""
        with naming_row(row):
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
            is_new = key not in self._hashes
            if self._hashes.setdefault(key, content_hash) != content_hash:
                raise ValueError(f"an earlier row has the id {key} too, with other values")
        return key if is_new else None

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
