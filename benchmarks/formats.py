"""CPU time and peak memory of `lat export`, and of `lat import` for each format, each as a new process."""

import base64
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from ..pipeline.store.image_regions import Regions
from ..pipeline.store.regions import RegionStore, write_regions
from ..stages.command import run_stage

REGIONS, WIDTH = 36, 2048
BOXES = np.tile(np.array([0, 0, 320, 240], np.float32), (REGIONS, 1))
VINVL_BOXES = np.tile(np.array([0, 0, 0.5, 0.5, 0.5, 0.5], np.float32), (REGIONS, 1))


def made_up(images: int) -> Iterator[np.ndarray]:
    """Features with half the values zero, as after a ReLU."""
    random = np.random.default_rng(0)
    for _ in range(images):
        yield random.standard_normal((REGIONS, WIDTH), np.float32).clip(0)


def write_inputs(folder: Path, images: int) -> None:
    for name in ("bu_att", "bu_box"):
        (folder / name).mkdir()
    with h5py.File(folder / "features.h5", "w") as hdf5, (folder / "vinvl.tsv").open("wb") as tsv:
        hdf5["ids"], hdf5["image_bb"] = np.arange(images), np.tile(BOXES, (images, 1, 1))
        stacked = hdf5.create_dataset("image_features", (images, REGIONS, WIDTH), np.float32)
        for image, features in enumerate(made_up(images)):
            stacked[image] = features
            tsv.write(b"%d\t%d\t%s\n" % (image, REGIONS, base64.b64encode(np.hstack([features, VINVL_BOXES]).data)))
            np.savez(folder / f"bu_att/{image}", feat=features)
            np.save(folder / f"bu_box/{image}", BOXES)
    rows = ((str(image), "0" * 64, Regions(each, BOXES, (640, 480))) for image, each in enumerate(made_up(images)))
    write_regions(folder / "store", rows, {"classes": []}, total=images * REGIONS)


def measure(*arguments: str | Path) -> dict[str, float]:
    with subprocess.Popen([sys.executable, "-m", "lat", *arguments], stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"lat {arguments} failed")
    return {"cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1), "peak_megabytes": usage.ru_maxrss // 1024}


def formats(images: int = 500) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, results = Path(scratch), {}
        write_inputs(folder, images)
        for name in ("npz", "tsv"):
            results[f"export {name}"] = measure("export", folder / "store", "--format", name, "--out", folder / name)
        for name in ("bu_att", "vinvl.tsv", "features.h5"):
            results[f"import {name}"] = measure("import", folder / name, "--sizes", "640x480", "--out", folder / "new")
            assert len(RegionStore(folder / "new")) == images
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    run_stage(formats)
