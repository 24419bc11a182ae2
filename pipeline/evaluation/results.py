"""The files of a model's results folder, and reading its scores over several seeds."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..io.files import read_json
from ..metrics.scores import from_mean, numbers
from .intervals import Estimate, leave_each_image_out

RUN_FILE = "run.json"  # what was evaluated, and how
BASELINES_FILE = "baselines.json"


def write_values(predictions: Path, stem: str, images: pa.ChunkedArray, values: dict[str, np.ndarray]) -> None:
    """Each example's image, and its value of each score that is a mean over examples."""
    pq.write_table(pa.table({"image": images, **values}), _values_file(predictions, stem))


def mean_scores(values: dict[str, np.ndarray]) -> dict[str, float]:
    """Each score from its examples' values. NaN marks an example that does not count."""
    return {name: float(from_mean(name, np.nanmean(each))) for name, each in values.items()}


def baseline_stem(split: str, baseline: str) -> str:
    return f"{split}_{baseline.replace(' ', '_')}"


def read_run(folder: Path) -> dict[str, Any]:
    return read_json(folder / "predictions" / RUN_FILE)


def read_estimates(folders: list[Path], split: str) -> dict[str, Estimate]:
    """The scores that every seed has on the split. Each seed has a folder."""
    scores = [numbers(read_json(folder / "metrics.json").get(split, {})) for folder in folders]
    return _estimates(scores, [_values_file(folder / "predictions", split) for folder in folders])


def read_baselines(folder: Path, split: str) -> dict[str, tuple[str, dict[str, Estimate]]]:
    """For each baseline, what it does and its scores."""
    baselines = {}
    for name, saved in read_json(folder / "predictions" / BASELINES_FILE).items():
        if split in saved["scores"]:
            values = _values_file(folder / "predictions", baseline_stem(split, name))
            baselines[name] = saved["about"], _estimates([saved["scores"][split]], [values])
    return baselines


def _values_file(predictions: Path, stem: str) -> Path:
    return predictions / f"{stem}_scores.parquet"


def _estimates(scores: list[dict[str, float]], value_files: list[Path]) -> dict[str, Estimate]:
    names = [name for name in scores[0] if all(name in each for each in scores)]
    if not names:
        return {}
    tables = [pq.ParquetFile(path).read() for path in value_files]
    images = tables[0]["image"].combine_chunks().dictionary_encode()
    image_numbers = images.indices.to_numpy()
    images_key = hashlib.sha256(image_numbers.tobytes() + str(images.dictionary.to_pylist()).encode()).hexdigest()
    estimates = {}
    for name in names:
        without_image = None
        if name in tables[0].column_names:
            values = np.array([table[name].to_numpy() for table in tables], float)
            without_image = leave_each_image_out(name, values, image_numbers)
        estimates[name] = Estimate(name, np.array([each[name] for each in scores], float), without_image, images_key)
    return estimates
