"""The word store: L per class, A per attribute where asked for, Q per word, and each question as word ids."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .base import Store
from .ragged import padded_places
from .writing import writing


class WordStore(Store):
    """Row i of the questions table has the word ids `tokens[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "words")
        self.tables = {name: self.read(name) for name in ("L", "A", "Q") if name in self.arrays}
        self.tokens, self.offsets = self.read("tokens"), self.read("offsets")
        self.classes: list[str] = self.provenance["classes"]

    @cached_property
    def vocabulary(self) -> list[str]:
        return self.read_strings("vocabulary")

    def padded(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, T) word ids of the questions at `rows`, and a mask that is true on real words."""
        places, mask = padded_places(self.offsets, rows)
        return self.tokens[places], mask


def write_words(
    path: Path,
    tables: dict[str, np.ndarray],
    vocabulary: list[str],
    questions: list[list[str]],
    provenance: dict[str, Any],
) -> None:
    ids = {word: index for index, word in enumerate(vocabulary)}
    with writing(path, "words", provenance) as store:
        for name, table in tables.items():
            store.put(name, table, np.float32)
        store.put("tokens", [ids[word] for words in questions for word in words], np.int32)
        store.put("offsets", np.cumsum([0, *map(len, questions)]), np.int64)
        store.put_strings("vocabulary", vocabulary)
