"""Telling whether scored examples were trained on, also when they come from another data set."""

import hashlib

import numpy as np
import torch
from torch import Tensor

from ..runtime.errors import LatError
from ..training.checkpoint import Checkpoint
from ..training.loader import Loader, Split
from ..words.text import tokenize


def marks(loader: Loader, split: Split) -> dict[str, Tensor]:
    """A 64-bit hash per example of its picture's content, of that with its words, and of both with its id."""
    found = {"images": loader.regions.read("sha256")[:, :8].copy().view(np.int64)[split.image_rows, 0]}
    if loader.task.asks:
        examples = split.examples
        texts = examples["question"].fill_null("").combine_chunks().dictionary_encode()
        words = _hashes([" ".join(tokenize(text)) for text in texts.dictionary.to_pylist()])
        sources = examples["source"].combine_chunks().dictionary_encode()
        found["questions"] = found["images"] ^ words[texts.indices]
        ids = _hashes(sources.dictionary.to_pylist())[sources.indices] + examples["question_id"].to_numpy()
        found["ids"] = found["questions"] ^ ids
    return {kind: torch.from_numpy(values) for kind, values in found.items()}


def count_overlap(checkpoint: Checkpoint, loader: Loader, split: Split) -> dict[str, dict[str, int]]:
    """Refuses the very questions that were trained on. Shared pictures, and repeats under other ids, are counted."""
    counts = {
        kind: int(torch.isin(values.unique() if kind == "images" else values, checkpoint.trained_on[kind]).sum())
        for kind, values in marks(loader, split).items()
        if kind in checkpoint.trained_on
    }
    if same := counts.pop("ids", 0):
        raise LatError(
            f"{checkpoint.path} was trained on {same:,} of the {len(split):,} questions to score. Use others."
        )
    return {"overlap": counts} if any(counts.values()) else {}


def _hashes(texts: list[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), np.int64)
