"""`lat extract` against the usual recipe. Each runs as a new process, so start-up and writing are timed too."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import torch
import typer

from lat.benchmarks.agreement import agreement
from lat.benchmarks.plain import PlainExtractor
from lat.pipeline.extraction.extractor import Recipe
from lat.pipeline.files import cache_folder, list_files
from lat.pipeline.images import is_image
from lat.pipeline.params import entry, parse_entry
from lat.pipeline.project import nearest_params, parse_changes
from lat.pipeline.regions import Regions
from lat.pipeline.store.regions import RegionStore
from lat.stages.command import new_app, run_app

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
    """Median times over alternating runs, each with an empty pool, and how well the regions agree."""
    fetch(features, changes)  # downloads are not timed
    ours, usual = [], []
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        # A pool of its own, which shares the downloads.
        if (downloads := cache_folder() / "downloads").exists():
            (out / "downloads").symlink_to(downloads)
        os.environ["LAT_CACHE"] = str(out)
        for _ in range(repeats):
            shutil.rmtree(out / "regions", ignore_errors=True)
            options = "--features", features, *(f"--set={change}" for change in changes or [])
            ours.append(seconds("lat", "extract", images, "--out", out / "store", *options))
            usual.append(seconds("lat.benchmarks.extraction", "plain", images, out, *options))
        store = RegionStore(out / "store")
        reference = [Regions(**np.load(out / f"{number}.npz")) for number in range(len(store))]
        result = {
            "images": len(store),
            "computed_with": store.provenance["computed_with"],
            "lat_seconds": round(median(ours), 1),
            "usual_seconds": round(median(usual), 1),
            "ratio": round(median(usual) / median(ours), 2),
        } | agreement([store[name] for name in store.names], reference)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    run_app(app)
