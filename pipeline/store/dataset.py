"""A region store for PyTorch's DataLoader. It has its own file so that opening a store does not import torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import Dataset

from .regions import NamedRegions, RegionStore

BATCH_TYPES = {
    "features": torch.float32,
    "boxes": torch.float32,
    "labels": torch.int64,
    "scores": torch.float32,
    "attributes": torch.int64,
}


class RegionDataset(Dataset[NamedRegions]):
    """Indexed by position alone, as samplers, `Subset` and `ConcatDataset` expect. `store` finds images by id."""

    def __init__(self, path: Path, images: Sequence[str | int] | None = None) -> None:
        self.store = RegionStore(path.absolute())
        self._rows = self.store.select(images)
        self.names = [self.store.names[row] for row in self._rows]
        self.store.verify()  # once, here. Otherwise every worker would check every chunk again in each epoch

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: int) -> NamedRegions:
        if isinstance(position, str):
            raise TypeError(f"A dataset takes positions. For a name or an id, use dataset.store[{position!r}].")
        return self.store.named(self._rows[position])


def pad_batch(images: Sequence[NamedRegions]) -> dict[str, Any]:
    """(N, R, ...) tensors, zero past each image's own regions. R is at least 1."""
    counts = [len(image.boxes) for image in images]
    most = max(*counts, 1)
    batch: dict[str, Any] = {
        "names": [image.name for image in images],
        "sizes": torch.tensor([image.size for image in images]),
        "mask": torch.arange(most) < torch.tensor(counts)[:, None],
    }
    for field, dtype in BATCH_TYPES.items():
        arrays = [getattr(image, field) for image in images]
        if all(array is None for array in arrays):
            continue
        if any(array is None for array in arrays):
            raise ValueError(f"Only some images of this batch have {field}, so they come from unlike stores.")
        batch[field] = torch.zeros((len(images), most, *arrays[0].shape[1:]), dtype=dtype)
        for padded, array in zip(batch[field], arrays, strict=True):
            padded[: len(array)] = torch.from_numpy(array)
    return batch
