"""`lat extract` against the usual recipe. Each runs as a new process, so start-up and writing are timed too."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from ..pipeline.config.params import entry, nearest_params, parse_changes, parse_entry
from ..pipeline.extraction.extractor import Recipe
from ..pipeline.io.files import cache_folder, list_files
from ..pipeline.io.image_files import is_image
from ..pipeline.store.image_regions import Regions
from ..pipeline.store.regions import RegionStore
from ..stages.command import new_app, run_app
from .agreement import agreement
from .plain import PlainExtractor

app = new_app()
Changes = Annotated[list[str] | None, typer.Option("--set", "-S")]


def fetch(features: str, changes: list[str] | None) -> Recipe:
    values = entry(nearest_params(), "detectors", features) | parse_changes(changes or [])
    return Recipe.fetch(parse_entry("detectors", features, values))


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


@app.command()
def plain(images: Path, out: Path, features: str = "detr", changes: Changes = None) -> None:
    """The usual recipe alone, writing one .npz per image."""
    extractor = PlainExtractor(fetch(features, changes), torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    for number, name in enumerate(filter(is_image, list_files(images))):
        arrays = {key: value for key, value in vars(extractor(images / name)).items() if value is not None}
        np.savez(out / str(number), **arrays)


@app.command()
def compare(images: Path, features: str = "detr", changes: Changes = None, repeats: int = 3) -> None:
    """Median times over alternating runs, each with an empty feature cache, and how well the regions agree.

    A steady rate leaves out start-up, by subtracting the time for the first image alone.
    """
    fetch(features, changes)  # downloads are not timed
    names = list(filter(is_image, list_files(images)))
    if len(names) < 2:
        raise typer.BadParameter(f"{images} must hold two images or more.")
    options = "--features", features, *(f"--set={change}" for change in changes or [])
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        # A cache of its own, which shares the downloads and the vectors of class names.
        for name in ("downloads", "texts"):
            if (cache_folder() / name).exists():
                (out / name).symlink_to(cache_folder() / name)
        os.environ["LAT_CACHE"] = str(out)
        (first := out / "first").mkdir()
        shutil.copy(images / names[0], first)

        def both(folder: Path) -> tuple[float, float]:
            shutil.rmtree(out / "regions", ignore_errors=True)
            ours = seconds("lat", "extract", folder, "--out", out / "store", *options)
            return ours, seconds("lat.benchmarks.extraction", "plain", folder, out, *options)

        start, whole = np.median([[both(first), both(images)] for _ in range(repeats)], axis=0)
        steady = (len(names) - 1) / (whole - start)
        store = RegionStore(out / "store")
        reference = [Regions(**np.load(out / f"{number}.npz")) for number in range(len(store))]
        result = {
            "images": len(store),
            "computed_with": store.provenance["computed_with"],
            "lat_seconds": round(whole[0], 1),
            "usual_seconds": round(whole[1], 1),
            "ratio": round(whole[1] / whole[0], 2),
            "steady_images_per_second": round(steady[0], 2),
            "steady_ratio": round(steady[0] / steady[1], 2),
        } | agreement([store[name] for name in store.names], reference)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    run_app(app)
