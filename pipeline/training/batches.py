"""A model's input, from padded regions and word ids."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...models.batch import Batch
from ...models.packing import Totals
from ..store.image_regions import BOX, CELL, OPEN_BOX, REGION_KINDS
from ..words.text import is_plural


class Batcher:
    """Builds batches with a model's own word ids. Words that it never saw get later ids, and their own vectors."""

    def __init__(self, vocabulary: list[str], vectors: dict[str, Tensor], device: torch.device) -> None:
        """`vectors` has Q for the vocabulary, L for the classes, and A if there are attributes.

        With a text tower, it also has `class_kinds`, and in VQA `answers`.
        """
        self.vocabulary, self.trained_vectors, self.device = vocabulary, vectors, device
        self._ids = {word: index for index, word in enumerate(vocabulary)}
        self._plural = np.array(list(map(is_plural, vocabulary)), bool)
        self._vectors = {name: table.to(device) for name, table in vectors.items()}

    def ids(self, words: Sequence[str], encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """The words' ids. `encode` is called for the vectors of any new words."""
        if new := [word for word in dict.fromkeys(words) if word not in self._ids]:
            self._vectors["Q"] = torch.cat([self._vectors["Q"], self._tensor(encode(new))])
            self._plural = np.append(self._plural, list(map(is_plural, new)))
            self._ids |= {word: index for index, word in enumerate(new, len(self._ids))}
        return np.array([self._ids[word] for word in words], np.int64)

    def output_words(self, outputs: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """A captioner's ids and mask. Its special tokens are masked."""
        tokens = np.array([[self._ids.get(word, -1) for word in outputs]])
        return tokens.clip(min=0), tokens >= 0

    def batch(
        self,
        regions: dict[str, Any],
        counts: np.ndarray,
        sizes: np.ndarray,
        tokens: np.ndarray,
        mask: np.ndarray,
        phrases: np.ndarray | None = None,
    ) -> Batch:
        """`regions` has each padded array of the region store. V may be a tensor on the device."""
        (label_ids, labels, scores), lengths = self._labels(regions), mask.sum(1)
        nothing, kinds = torch.empty(0, device=self.device), self._kinds(label_ids)
        return Batch(
            features=self._tensor(regions["V"]).float(),
            boxes=self._tensor(box_features(regions["B"], sizes)),
            labels=labels,
            label_ids=label_ids,
            scores=scores,
            region_mask=self._tensor(np.arange(regions["B"].shape[1]) < counts[:, None]),
            words=self._vectors["Q"][self._tensor(tokens)],
            word_ids=self._tensor(np.where(tokens < len(self.vocabulary), tokens, -1)),
            word_mask=self._tensor(mask),
            subjects=self._tensor(self._subjects(tokens, mask)),
            classes=self._vectors["L"],
            totals=Totals(int(counts.sum()), int(lengths.sum()), int((counts * lengths).sum())),
            phrases=nothing if phrases is None else self._tensor(phrases).float(),
            answers=self._vectors.get("answers", nothing),
            is_cell=kinds == REGION_KINDS.index(CELL),
            is_open_box=kinds == REGION_KINDS.index(OPEN_BOX),
        )

    def _kinds(self, label_ids: Tensor) -> Tensor:
        if "class_kinds" not in self._vectors:
            return torch.full_like(label_ids, REGION_KINDS.index(BOX))
        return self._vectors["class_kinds"][label_ids]

    def _subjects(self, tokens: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The position of the first plural. If there is none, that of the word after "how many"."""
        plural = self._plural[tokens] & mask
        return np.where(plural.any(1), plural.argmax(1), np.minimum(2, mask.sum(1) - 1))

    def _labels(self, regions: dict[str, np.ndarray]) -> tuple[Tensor, Tensor, Tensor]:
        """Label ids, L and scores. All zero if there are no labels, which only a model that ignores them accepts."""
        table = self._vectors["L"]
        if not len(table):
            zeros = torch.zeros(regions["B"].shape[:2], device=self.device)
            return zeros.int(), zeros[..., None].expand(-1, -1, table.shape[1]), zeros
        ids = self._tensor(regions["label"])
        labels = table[ids]
        if "A" in self._vectors:
            labels = (labels + self._vectors["A"][self._tensor(regions["attribute"])]) / 2
        return ids, labels, self._tensor(regions["score"])

    def _tensor(self, array: np.ndarray | Tensor) -> Tensor:
        return send(array, self.device)


def send(values: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Copies to the device. Only a copy from pinned memory is asynchronous, so the values are pinned first."""
    values = torch.as_tensor(values)
    if values.is_cpu and device.type == "cuda":
        values = values.pin_memory()
    return values.to(device, non_blocking=device.type == "cuda")


def box_features(corners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The paper's B, (N, R, 5), from (N, R, 4) pixel corners and (N, 2) image widths and heights."""
    x1, y1, x2, y2 = np.moveaxis(corners / np.tile(sizes, 2)[:, None].astype(np.float32), -1, 0)
    return np.stack([(x1 + x2) / 2, (y1 + y2) / 2, y2 - y1, x2 - x1, (y2 - y1) * (x2 - x1)], axis=-1)
