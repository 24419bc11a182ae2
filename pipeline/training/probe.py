"""A model's output on one small made-up batch.

A checkpoint keeps it. If the model's code has changed since, loading compares the two outputs, which tells a harmless
edit from one that computes something else. Saved checkpoints depend on this batch, so it must never change.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...models.batch import Batch
from ..store.regions import RegionStore
from ..tasks.base import BaseTask
from ..words.phrases import PHRASES_PER_QUESTION
from .batches import Batcher

QUESTION_LENGTHS = (20, 9, 6, 3)
MAX_VALUES = 4096
TOLERANCE = 1e-3  # of the output's standard deviation. Rounding differs between devices by far less


def probe_region_counts(store: RegionStore) -> list[int]:
    """Numbers of regions that occur in the store, because a model may accept no others."""
    return np.quantile(np.diff(store.offsets), [1, 0.7, 0.4, 0], method="nearest").tolist()


@torch.inference_mode()
def run_probe(model: nn.Module, task: BaseTask, batcher: Batcher, feature_width: int, counts: list[int]) -> Tensor:
    """Up to MAX_VALUES numbers of the output."""
    batch = _probe_batch(task, batcher, feature_width, np.array(counts))
    gpus = [batcher.device] if batcher.device.type == "cuda" else []
    with torch.random.fork_rng(gpus), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        torch.manual_seed(0)
        tensors = task.output_tensors(model.eval()(batch))
    values = torch.cat([torch.zeros(0), *(each.flatten().float().cpu() for each in tensors)])
    return values[:: len(values) // MAX_VALUES + 1].clone()


def is_same_output(now: Tensor, saved: Tensor) -> bool:
    if now.shape != saved.shape or not len(saved):
        return False
    spread = float(saved[saved.isfinite()].std(correction=0).nan_to_num())
    return torch.allclose(now, saved, rtol=1e-4, atol=TOLERANCE * spread + 1e-6, equal_nan=True)


def _probe_batch(task: BaseTask, batcher: Batcher, feature_width: int, counts: np.ndarray) -> Batch:
    random = np.random.RandomState(0)  # unlike NumPy's newer generators, its stream is frozen
    shape, vectors = (len(counts), max(1, counts.max())), batcher.trained_vectors
    if task.has_question:
        tokens = random.randint(len(batcher.vocabulary), size=(len(counts), max(QUESTION_LENGTHS)))
        mask = np.arange(tokens.shape[1]) < np.array(QUESTION_LENGTHS)[:, None]
    else:
        tokens, mask = batcher.output_words(task.outputs)
    regions: dict[str, Any] = {
        "V": np.abs(random.standard_normal((*shape, feature_width))).astype(np.float16),
        "B": np.sort(random.uniform(0, 100, (*shape, 2, 2)), axis=2).reshape(*shape, 4).astype(np.float32),
        "label": random.randint(max(1, len(vectors["L"])), size=shape),
        "score": random.uniform(0.3, 1, shape).astype(np.float32),
        "attribute": random.randint(len(vectors["A"]) if "A" in vectors else 1, size=shape),
    }
    sizes = np.full((len(counts), 2), 100)
    if task.has_question and len(vectors["L"]):
        # Half of the regions get the class that is asked about, or a counting model would have nothing to count.
        subjects = batcher.batch(regions, counts, sizes, tokens, mask).subject_vectors.cpu().double()
        asked = (subjects @ functional.normalize(vectors["L"].double()).T).argmax(1, keepdim=True)
        regions["label"][:, ::2] = asked.numpy()
    width = vectors["Q"].shape[1]
    phrases = random.standard_normal((len(counts), PHRASES_PER_QUESTION, width)) / np.sqrt(width)
    return batcher.batch(regions, counts, sizes, tokens, mask, phrases)
