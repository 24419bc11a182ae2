"""The models that `dvc repro` trains."""

from typing import Any

SELF_CRITICAL = "_scst"  # dvc.yaml adds it to a captioner's key


def selected_models(params: dict[str, Any]) -> list[str]:
    return [*params["train"], *(key + SELF_CRITICAL for key in params["self_critical"])]
