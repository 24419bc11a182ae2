"""What the top of params.yaml selects."""

from typing import Any

SELECTORS = {"dataset": "datasets", "features": "detectors", "words": "embeddings"}
SELF_CRITICAL = "_scst"  # dvc.yaml appends this to a captioner's key, to name its self-critical entry


def selected_models(params: dict[str, Any]) -> list[str]:
    return [*params["train"], *(key + SELF_CRITICAL for key in params["self_critical"])]
