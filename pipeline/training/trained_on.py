"""Hashes of examples, which a checkpoint keeps so that evaluation can tell what it was trained on."""

import hashlib

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from ..words.text import tokenize
from .loader import Loader, Split


def example_hashes(loader: Loader, split: Split) -> dict[str, Tensor]:
    """Three 64-bit hashes per example: of its image, of its image and question, and of those and its id."""
    found = {"images": loader.regions.read("sha256")[:, :8].copy().view(np.int64)[split.image_rows, 0]}
    if loader.task.has_question:
        examples = split.examples
        texts = examples["question"].fill_null("").combine_chunks().dictionary_encode()
        words = _hashes([" ".join(tokenize(text)) for text in texts.dictionary.to_pylist()])
        sources = examples["source"].combine_chunks().dictionary_encode()
        found["questions"] = found["images"] ^ words[texts.indices]
        ids = _hashes(sources.dictionary.to_pylist())[sources.indices] + _id_numbers(examples["question_id"])
        found["ids"] = found["questions"] ^ ids
    return {kind: torch.from_numpy(values) for kind, values in found.items()}


def _id_numbers(ids: pa.ChunkedArray) -> np.ndarray:
    return _hashes(ids.to_pylist()) if pa.types.is_string(ids.type) else ids.to_numpy()


def _hashes(texts: list[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts), np.int64)
