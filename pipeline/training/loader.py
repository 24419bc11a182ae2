"""Batches of examples with their regions, read from disk as they are needed."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from ...models.batch import Batch
from ..io.hashing import hash_file, hash_json
from ..runtime.device import best_device
from ..runtime.errors import LatError
from ..runtime.threads import map_ahead
from ..store.regions import RegionStore
from ..store.tables import is_generated
from ..store.words import WordStore
from ..tasks.base import BaseTask
from ..words.phrases import answer_phrase
from .batches import Batcher, send

READ_AHEAD = 2  # batches
ROWS_AT_ONCE = 2**15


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
        self.paths, self.examples = (tables, regions, words), task.read(tables)
        self._features: torch.Tensor | None = None
        self.generated = is_generated(self.examples)
        stale = task.has_question and len(self.words.offsets) - 1 != len(self.examples)
        if stale or self.words.classes != self.regions.classes:
            raise LatError(f"{words} was not built from {regions} and {tables}. Run `dvc repro`.")
        self.regions.check_distinct(self.examples["image"].unique().to_pylist() if self.regions.is_imported else [])
        self.adopt(self.words.vocabulary, {})

    def choose_outputs(self) -> None:
        """Sets a new model's answers or words from the examples. A text tower gives the answers their vectors."""
        self.task.outputs = self.task.choose_outputs(self.examples)
        if self.task.has_question and self.task.outputs and (phrases := self.words.phrases):
            rows = {text: row for row, text in enumerate(phrases.texts)}
            answers = phrases.vectors[[rows[answer_phrase(answer)] for answer in self.task.outputs]]
            self.adopt(self.words.vocabulary, {"answers": torch.from_numpy(answers).float()})

    def adopt(self, vocabulary: list[str], vectors: dict[str, torch.Tensor]) -> None:
        """Numbers the words as in a model's vocabulary. Its `vectors` replace the word store's."""
        tables = {name: torch.from_numpy(table) for name, table in self.words.tables.items()}
        self.batcher = Batcher(vocabulary, tables | vectors, self.device)
        rows = {word: row for row, word in enumerate(self.words.vocabulary)}
        self._ids = self.batcher.ids(self.words.vocabulary, lambda new: self.words.tables["Q"][[rows[w] for w in new]])

    @property
    def widths(self) -> tuple[int, int]:
        """The widths of V and of the word vectors."""
        return self.regions.columns["V"].shape[1], self.words.tables["Q"].shape[1]

    @property
    def most_regions(self) -> int:
        return int(np.diff(self.regions.offsets).max(initial=1))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Hashes of the tables and stores."""
        tables = hash_json([hash_file(path) for path in sorted(self.paths[0].glob("*.parquet"))])
        return {"tables": tables, "regions": self.regions.digest, "words": self.words.digest}

    def split(self, name: str) -> Split:
        """The task's examples in that split, without those whose image could not be read."""
        rows = np.flatnonzero(self.task.mask(self.examples, name) & ~self.unreadable)
        examples = self.examples.take(rows)
        images = examples["image"].combine_chunks().dictionary_encode()
        image_rows = self.regions.rows(images.dictionary.to_pylist())[images.indices.to_numpy()]
        return Split(examples, rows, image_rows)

    @property
    def unreadable(self) -> np.ndarray:
        """A mask of the examples whose image was skipped in extraction."""
        skipped = pa.array(self.regions.provenance.get("left_out", []), pa.string())
        return pc.is_in(self.examples["image"], skipped).to_numpy()

    def keep_features(self, most_bytes: int) -> None:
        """Copies all of V to the device, if it fits in `most_bytes`."""
        stored = self.regions.columns["V"]
        if self._features is None and 0 < math.prod(stored.shape) * stored.dtype.itemsize <= most_bytes:
            self._features = torch.empty(stored.shape, dtype=torch.float16, device=self.device)
            for start in range(0, stored.shape[0], ROWS_AT_ONCE):
                self._features[start : start + ROWS_AT_ONCE] = torch.from_numpy(stored[start : start + ROWS_AT_ONCE])
                stored.unmap()

    def batches(self, split: Split, size: int, order: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, Batch]]:
        """Batches of the examples in `order`, or of all, each with its examples' indices in the split."""
        order = np.arange(len(split)) if order is None else order
        picks = [order[start : start + size] for start in range(0, len(order), size)]
        return zip(picks, self.stream(split, picks), strict=True)

    def stream(self, split: Split, picks: Sequence[np.ndarray]) -> Iterator[Batch]:
        """A thread reads the next batches' V from disk while this one is used."""
        with ThreadPoolExecutor(1) as reader:
            read = map_ahead(self._read_features, (split.image_rows[picked] for picked in picks), reader, READ_AHEAD)
            for picked, features in zip(picks, read, strict=True):
                yield self._batch(split, picked, features)

    def batch(self, split: Split, picked: np.ndarray) -> Batch:
        return self._batch(split, picked, self._read_features(split.image_rows[picked]))

    def _read_features(self, images: np.ndarray) -> np.ndarray | None:
        return self.regions.padded("V", images) if self._features is None else None

    def _batch(self, split: Split, picked: np.ndarray, features: np.ndarray | torch.Tensor | None) -> Batch:
        images = split.image_rows[picked]
        regions = {name: self.regions.padded(name, images) for name in self.regions.columns if name != "V"}
        starts, counts = self.regions.offsets[images], self.regions.offsets[images + 1] - self.regions.offsets[images]
        if self._features is not None:
            steps = np.arange(regions["B"].shape[1])
            features = self._features[send((starts[:, None] + steps) * (steps < counts[:, None]), self.device)]
        phrase_vectors = None
        if self.task.has_question:
            tokens, mask = self.words.padded(questions := split.question_rows[picked])
            tokens = self._ids[tokens]
            if phrases := self.words.phrases:
                phrase_vectors = phrases.vectors[phrases.of_questions[questions]]
        else:
            tokens, mask = self._output_words
        sizes = self.regions.sizes[images]
        return self.batcher.batch(regions | {"V": features}, counts, sizes, tokens, mask, phrase_vectors)

    @cached_property
    def _output_words(self) -> tuple[np.ndarray, np.ndarray]:
        return self.batcher.output_words(self.task.outputs)
