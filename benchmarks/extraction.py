"""`lat extract` against the usual recipe. Each runs as a new process, so start-up and writing are timed too."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from statistics import median

import numpy as np
import torch

from lat.benchmarks.plain import PlainExtractor, agreement
from lat.pipeline.extraction.extractor import Recipe
from lat.pipeline.files import list_files
from lat.pipeline.images import is_image
from lat.pipeline.params import entry, parse_entry
from lat.pipeline.project import nearest_params
from lat.pipeline.regions import Regions
from lat.pipeline.store.regions import RegionStore
from lat.stages.command import new_app, run_app

app = new_app()


def fetch(features: str) -> Recipe:
    return Recipe.fetch(parse_entry("detectors", features, entry(nearest_params(), "detectors", features)))


def seconds(*arguments: object, cache: Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"LAT_CACHE": str(cache)})
    return time.perf_counter() - start


@app.command()
def plain(images: Path, out: Path, features: str = "detr") -> None:
    """The usual recipe alone, writing one .npz per image."""
    extractor = PlainExtractor(fetch(features), torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    for number, name in enumerate(filter(is_image, list_files(images))):
        np.savez(out / str(number), **asdict(extractor(images / name)))


@app.command()
def compare(images: Path, features: str = "detr", repeats: int = 3) -> None:
    """Median times over alternating runs, each with an empty pool, and how well the regions agree."""
    fetch(features)  # downloads are not timed
    ours, usual = [], []
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        for run in range(repeats):
            options = "--features", features
            ours.append(seconds("lat", "extract", images, "--out", out / "store", *options, cache=out / f"pool{run}"))
            usual.append(seconds("lat.benchmarks.extraction", "plain", images, out, *options, cache=out))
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
