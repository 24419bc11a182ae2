"""Batches of examples with their regions, read from disk as they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from lat.models.batch import Batch
from lat.pipeline.errors import LatError
from lat.pipeline.store.regions import RegionStore
from lat.pipeline.store.words import WordStore
from lat.pipeline.tables import is_generated
from lat.pipeline.tasks.base import BaseTask
from lat.pipeline.training.batches import Batcher, best_device


@dataclass(frozen=True)
class Split:
    examples: pa.Table
    question_rows: np.ndarray  # each example's row in the word store
    image_rows: np.ndarray  # and in the region store

    def __len__(self) -> int:
        return len(self.examples)


class Loader:
    def __init__(self, tables: Path, regions: Path, words: Path, task: BaseTask) -> None:
        self.device = best_device()
        self.regions, self.words, self.task = RegionStore(regions), WordStore(words), task
        self.examples = task.read(tables)
        self.generated = is_generated(self.examples)
        stale = task.asks and len(self.words.offsets) - 1 != len(self.examples)
        if stale or self.words.classes != self.regions.classes:
            raise LatError(f"{words} was not built from {regions} and {tables}. Run `dvc repro`.")
        self.adopt(self.words.vocabulary, torch.from_numpy(self.words.tables["Q"]))

    def adopt(self, vocabulary: list[str], vectors: torch.Tensor) -> None:
        """Takes a model's vocabulary, with its Q."""
        tables = {name: torch.from_numpy(table) for name, table in self.words.tables.items()}
        self.batcher = Batcher(vocabulary, tables | {"Q": vectors}, self.device)
        rows = {word: row for row, word in enumerate(self.words.vocabulary)}
        self._ids = self.batcher.ids(self.words.vocabulary, lambda new: self.words.tables["Q"][[rows[w] for w in new]])

    @property
    def widths(self) -> tuple[int, int]:
        """C and D."""
        return self.regions.columns["V"].shape[1], self.words.tables["Q"].shape[1]

    def split(self, name: str) -> Split:
        rows = pc.indices_nonzero(self.task.chosen(self.examples, name)) if self.examples else pa.array([], pa.int64())
        examples = self.examples.take(rows)
        return Split(examples, rows.to_numpy().astype(np.int64), self.regions.rows(examples["image"].to_pylist()))

    def batches(
        self, split: Split, size: int, shuffle: np.random.Generator | None = None
    ) -> Iterator[tuple[np.ndarray, Batch]]:
        """Every example once, with its position in the split. Each batch is padded to its own longest."""
        order = shuffle.permutation(len(split)) if shuffle else np.arange(len(split))
        for start in range(0, len(order), size):
            picked = order[start : start + size]
            yield picked, self.batch(split, picked)

    def batch(self, split: Split, picked: np.ndarray) -> Batch:
        images = split.image_rows[picked]
        regions = {name: self.regions.padded(name, images) for name in self.regions.columns}
        counts = self.regions.offsets[images + 1] - self.regions.offsets[images]
        if self.task.asks:
            tokens, mask = self.words.padded(split.question_rows[picked])
            tokens = self._ids[tokens]
        else:
            tokens, mask = self._output_words
        return self.batcher.batch(regions, counts, self.regions.sizes[images], tokens, mask)

    @cached_property
    def _output_words(self) -> tuple[np.ndarray, np.ndarray]:
        return self.batcher.output_words(self.task.outputs)
