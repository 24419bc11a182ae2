"""Shuffled batches from a region store against one compressed .npz per image, both from a warm page cache."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from ..pipeline.store.image_regions import Regions
from ..pipeline.store.regions import RegionStore, write_regions
from ..stages.command import run_stage

COLUMNS = {"V": "features", "B": "boxes", "label": "labels", "score": "scores"}


def rate(read: Callable[[np.ndarray], object], images: int, batch_size: int, epochs: int = 3) -> float:
    """Images a second in the median epoch."""
    times = []
    for epoch in range(epochs):
        order, start = np.random.default_rng(epoch).permutation(images), time.perf_counter()
        for first in range(0, images, batch_size):
            read(order[first : first + batch_size])
        times.append(time.perf_counter() - start)
    return images / median(times)


def reading(images: int = 2000, regions: int = 36, width: int = 2048, batch_size: int = 64) -> None:
    """Both sides hold the same float16 values, half of them zero as after a ReLU, and give the same arrays."""
    random = np.random.default_rng(0)
    made = [
        Regions(
            features=random.standard_normal((regions, width), np.float32).clip(0).astype(np.float16),
            boxes=random.random((regions, 4), np.float32),
            labels=random.integers(80, size=regions, dtype=np.int32),
            scores=random.random(regions, np.float32),
            size=(640, 480),
        )
        for _ in range(images)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_regions(
            folder / "store", ((str(number), "0" * 64, each) for number, each in enumerate(made)), {"classes": []}
        )
        for number, each in enumerate(made):
            np.savez_compressed(folder / str(number), **{key: getattr(each, name) for key, name in COLUMNS.items()})
        store = RegionStore(folder / "store")

        def from_store(rows: np.ndarray) -> list[np.ndarray]:
            return [store.padded(key, rows) for key in COLUMNS]

        def from_npz(rows: np.ndarray) -> list[np.ndarray]:
            files = [dict(np.load(folder / f"{row}.npz")) for row in rows]
            return [np.stack([file[key] for file in files]) for key in COLUMNS]

        ours, usual = (rate(read, images, batch_size) for read in (from_store, from_npz))
        sample = random.integers(images, size=batch_size)
        same = all(map(np.array_equal, from_store(sample), from_npz(sample)))
    rates = {"store_images_per_second": round(ours), "npz_images_per_second": round(usual)}
    print(json.dumps(rates | {"ratio": round(ours / usual, 1), "same_values": same}, indent=2))


if __name__ == "__main__":
    run_stage(reading)
