"""Detecting whether the examples being scored were trained on, even if they come from another data set."""

import torch

from ..runtime.errors import LatError
from ..training.checkpoint import Checkpoint
from ..training.loader import Loader, Split
from ..training.trained_on import example_hashes


def count_overlap(checkpoint: Checkpoint, loader: Loader, split: Split) -> dict[str, dict[str, int]]:
    """Refuses to score questions that were trained on. Shared images, and repeats under other ids, are only counted."""
    counts = {
        kind: int(torch.isin(values.unique() if kind == "images" else values, checkpoint.trained_on[kind]).sum())
        for kind, values in example_hashes(loader, split).items()
        if kind in checkpoint.trained_on
    }
    if same := counts.pop("ids", 0):
        raise LatError(
            f"{checkpoint.path} was trained on {same:,} of the {len(split):,} questions to score. Use others."
        )
    return {"overlap": counts} if any(counts.values()) else {}
