"""The word store: L per class, A per attribute where asked for, Q per word, and each question as word ids.

With a text tower, it also has a vector for each whole question, counted thing and answer.
"""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .base import Store
from .ragged import padded_places
from .writing import writing


class Phrases(NamedTuple):
    texts: list[str]
    vectors: np.ndarray  # (texts, D)
    of_questions: np.ndarray  # (questions, 4): the rows of each question's phrases


class WordStore(Store):
    """Row i of the questions table has the word ids `tokens[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "words")
        self.tables = {name: self.read(name) for name in ("L", "A", "Q", "class_kinds") if name in self.arrays}
        self.tokens, self.offsets = self.read("tokens"), self.read("offsets")
        self.classes: list[str] = self.provenance["classes"]

    @cached_property
    def vocabulary(self) -> list[str]:
        return self.read_strings("vocabulary")

    @cached_property
    def phrases(self) -> Phrases | None:
        if "P" not in self.arrays:
            return None
        return Phrases(self.read_strings("phrases"), self.read("P"), self.read("question_phrases"))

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
    phrases: Phrases | None = None,
) -> None:
    ids = {word: index for index, word in enumerate(vocabulary)}
    with writing(path, "words", provenance) as store:
        for name, table in tables.items():
            store.put(name, table, np.float32)
        store.put("tokens", [ids[word] for words in questions for word in words], np.int32)
        store.put("offsets", np.cumsum([0, *map(len, questions)]), np.int64)
        store.put_strings("vocabulary", vocabulary)
        if phrases:
            store.put_strings("phrases", phrases.texts)
            store.put("P", phrases.vectors, np.float16)
            store.put("question_phrases", phrases.of_questions, np.int32)
