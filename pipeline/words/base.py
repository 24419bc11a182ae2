"""The base classes of the sources of word vectors."""

from abc import ABC, abstractmethod
from typing import ClassVar, Protocol

import numpy as np
import torch
from pydantic import Field

from ..config.settings import Entry
from ..io.hub import Weights


class WordEncoder(Protocol):
    def encode(self, words: list[str]) -> np.ndarray:
        """(words, D) vectors, each a function of its word alone. An unknown word's is zero."""


class PhraseEncoder(WordEncoder, Protocol):
    def encode_phrases(self, phrases: list[str]) -> np.ndarray:
        """(phrases, D) vectors whose dot product with a region's V says how well the two match."""


class WordSettings(Entry, ABC):
    """An embedding's file subclasses this, or the class below, as `Settings`."""

    words_per_task: ClassVar[int | None] = 4096

    @property
    def shared_spaces(self) -> list[str]:
        """The vision-language models whose image vectors these can be compared with.

        If there is one, `load` must return a `PhraseEncoder`.
        """
        return []

    @abstractmethod
    def fetch(self) -> Weights:
        """Finds or downloads the vectors."""

    @abstractmethod
    def load(self, weights: Weights, device: torch.device) -> WordEncoder: ...


class PretrainedSettings(WordSettings):
    weights: str = Field(min_length=1)
    attributes: bool = False  # whether L is of "red car" in place of "car"
