"""`lat import`, as a new process, against the usual csv and base64 loop, which only reads into memory."""

import base64
import csv
import io
import json
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from statistics import median

import numpy as np

from ..pipeline.store.regions import RegionStore
from ..stages.command import run_stage

FIELDS = ["image_id", "image_w", "image_h", "num_boxes", "boxes", "features"]


def write_features(path: Path, images: int) -> None:
    """A bottom-up file of 36 regions an image, with half the values zero as after a ReLU."""
    random = np.random.default_rng(0)
    boxes = base64.b64encode(np.tile(np.array([1, 2, 30, 40], np.float32), 36).data)
    with path.open("wb") as file:
        for image in range(images):
            features = base64.b64encode(random.standard_normal(36 * 2048, np.float32).clip(0).data)
            file.write(b"%d\t640\t480\t36\t%s\t%s\r\n" % (image, boxes, features))


def usual_loop(path: Path) -> dict[str, np.ndarray]:
    """Gives the last image's arrays."""
    csv.field_size_limit(sys.maxsize)
    with io.TextIOWrapper(zipfile.ZipFile(path).open("features.tsv")) if path.suffix == ".zip" else path.open() as file:
        for row in csv.DictReader(file, FIELDS, delimiter="\t"):
            arrays = {
                key: np.frombuffer(base64.b64decode(row[key]), np.float32).reshape(int(row["num_boxes"]), -1)
                for key in ("boxes", "features")
            }
    return arrays


def importing(images: int = 3000, zipped: bool = False, repeats: int = 3) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path, store = Path(scratch, "features.zip" if zipped else "features.tsv"), Path(scratch, "store")
        write_features(text := path.with_suffix(".tsv"), images)
        if zipped:
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(text, text.name)
        ours, usual = [], []
        for _ in range(repeats):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "lat", "import", path, "--out", store], check=True, capture_output=True
            )
            middle = time.perf_counter()
            last = usual_loop(path)
            ours.append(middle - start)
            usual.append(time.perf_counter() - middle)
        same = np.array_equal(RegionStore(store)[str(images - 1)].features, last["features"].astype(np.float16))
    result = {
        "lat_seconds": round(median(ours), 1),
        "usual_seconds": round(median(usual), 1),
        "ratio": round(median(usual) / median(ours), 2),
        "lat_peak_megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024,  # on Linux
        "same_values": same,
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    run_stage(importing)
