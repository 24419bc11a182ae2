"""What the top of params.yaml selects."""

from pathlib import Path
from typing import Any

SELECTORS = {"dataset": "datasets", "features": "detectors", "words": "embeddings"}
SELF_CRITICAL = "_scst"  # dvc.yaml appends this to a captioner's key, to name its self-critical entry
SEEDS_FOLDER = "seeds"  # in a model's results. It holds those of every seed but the first


def selected_models(params: dict[str, Any]) -> list[str]:
    return [*params["train"], *(key + SELF_CRITICAL for key in params["self_critical"])]


def seed_folders(params: dict[str, Any], model_folder: Path) -> dict[int, Path]:
    """Each selected seed's results. The first seed's are in the model's folder itself."""
    first, *others = range(params["seed"], params["seed"] + params["seeds"])
    return {first: model_folder} | {seed: model_folder / SEEDS_FOLDER / f"seed{seed}" for seed in others}
