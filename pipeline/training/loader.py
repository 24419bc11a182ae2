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
from lat.pipeline.words.text import is_plural


@dataclass(frozen=True)
class Split:
    examples: pa.Table
    question_rows: np.ndarray  # each example's row in the word store
    image_rows: np.ndarray  # and in the region store

    def __len__(self) -> int:
        return len(self.examples)


class Loader:
    def __init__(self, tables: Path, regions: Path, words: Path, task: BaseTask) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.regions, self.words, self.task = RegionStore(regions), WordStore(words), task
        self.examples = task.read(tables)
        self.generated = is_generated(self.examples)
        stale = task.asks and len(self.words.offsets) - 1 != len(self.examples)
        if stale or self.words.classes != self.regions.classes:
            raise LatError(f"{words} was not built from {regions} and {tables}. Run `dvc repro`.")
        self._vectors = {name: self._tensor(table) for name, table in self.words.tables.items()}
        self.adopt(self.words.vocabulary, torch.from_numpy(self.words.tables["Q"]))

    def adopt(self, vocabulary: list[str], vectors: torch.Tensor) -> None:
        """Numbers words as a model was trained to. The store's other words follow, with their own vectors."""
        self.vocabulary, self.word_vectors = vocabulary, vectors
        ids = {word: index for index, word in enumerate(vocabulary)}
        self._ids = np.array([ids.setdefault(word, len(ids)) for word in self.words.vocabulary], np.int64)
        self._plural = np.array(list(map(is_plural, ids)), bool)
        unseen = torch.from_numpy(self.words.tables["Q"][self._ids >= len(vocabulary)])
        self._vectors["Q"] = torch.cat([vectors, unseen]).to(self.device)

    @property
    def widths(self) -> tuple[int, int]:
        """C and D."""
        return self.regions.columns["V"].shape[1], self._vectors["Q"].shape[1]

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
            yield picked, self._batch(split.image_rows[picked], split.question_rows[picked])

    def _batch(self, images: np.ndarray, questions: np.ndarray) -> Batch:
        features, boxes = (self.regions.padded(name, images) for name in ("V", "B"))
        counts = self.regions.offsets[images + 1] - self.regions.offsets[images]
        tokens, word_mask = self._question_words(questions) if self.task.asks else self._output_words
        label_ids, labels, scores = self._labels(images, boxes.shape[:2])
        return Batch(
            features=self._tensor(features).float(),
            boxes=self._tensor(box_features(boxes, self.regions.sizes[images])),
            labels=labels,
            label_ids=label_ids,
            scores=scores,
            region_mask=self._tensor(np.arange(boxes.shape[1]) < counts[:, None]),
            words=self._vectors["Q"][self._tensor(tokens)],
            word_ids=self._tensor(np.where(tokens < len(self.vocabulary), tokens, -1)),
            word_mask=self._tensor(word_mask),
            subjects=self._tensor(self._subjects(tokens, word_mask)),
            classes=self._vectors["L"],
        )

    def _subjects(self, tokens: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The first plural. Failing that, the word after "how many"."""
        plural = self._plural[tokens] & mask
        return np.where(plural.any(1), plural.argmax(1), np.minimum(2, mask.sum(1) - 1))

    def _question_words(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tokens, mask = self.words.padded(rows)
        return self._ids[tokens], mask

    @cached_property
    def _output_words(self) -> tuple[np.ndarray, np.ndarray]:
        ids = {word: index for index, word in enumerate(self.vocabulary)}
        tokens = np.array([[ids.get(word, -1) for word in self.task.outputs]])
        return tokens.clip(min=0), tokens >= 0

    def _labels(self, images: np.ndarray, shape: tuple[int, ...]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Label ids, L and scores. All zero if there are no labels, which only a model that ignores them accepts."""
        if not self.regions.classes:
            zeros = torch.zeros(shape, device=self.device)
            return zeros.int(), zeros[..., None].expand(*shape, self.widths[1]), zeros
        ids, scores = (self._tensor(self.regions.padded(name, images)) for name in ("label", "score"))
        labels = self._vectors["L"][ids]
        if "A" in self._vectors:
            labels = (labels + self._vectors["A"][self._tensor(self.regions.padded("attribute", images))]) / 2
        return ids, labels, scores

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)


def box_features(corners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The paper's B, (N, R, 5), from (N, R, 4) pixel corners and (N, 2) image widths and heights."""
    x1, y1, x2, y2 = np.moveaxis(corners / np.tile(sizes, 2)[:, None].astype(np.float32), -1, 0)
    return np.stack([(x1 + x2) / 2, (y1 + y2) / 2, y2 - y1, x2 - x1, (y2 - y1) * (x2 - x1)], axis=-1)
