"""Several text towers side by side, for features that come from several sources."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, field_validator

from ..config.params import parse_entry
from ..io.hashing import hash_json
from ..io.hub import Weights
from .base import PhraseEncoder, WordSettings


class Settings(WordSettings):
    words_per_task = 512

    parts: list[dict[str, Any]] = Field(min_length=1)  # params.yaml gives keys of `embeddings`

    @field_validator("parts")
    @classmethod
    def _are_towers(cls, parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not all(parse_entry("embeddings", "parts", values).shared_spaces for values in parts):
            raise ValueError("each must be a text tower, such as owl or siglip")
        return parts

    @property
    def sources(self) -> list[str]:
        return [self.source, *(tower.source for tower in self._towers())]

    @property
    def shared_spaces(self) -> list[str]:
        return [space for tower in self._towers() for space in tower.shared_spaces]

    def fetch(self) -> Weights:
        return Weights(Path(), hash_json([tower.fetch().sha256 for tower in self._towers()]))

    def load(self, weights: Weights, device: torch.device) -> "CombinedEncoder":
        return CombinedEncoder([tower.load(tower.fetch(), device) for tower in self._towers()])

    def _towers(self) -> list[Any]:
        return [parse_entry("embeddings", "parts", values) for values in self.parts]


class CombinedEncoder:
    """Each tower fills its own columns, the same ones that its detector fills in V."""

    def __init__(self, encoders: list[PhraseEncoder]) -> None:
        self.encoders = encoders

    def encode(self, words: list[str]) -> np.ndarray:
        return np.hstack([encoder.encode(words) for encoder in self.encoders])

    def encode_phrases(self, phrases: list[str]) -> np.ndarray:
        return np.hstack([encoder.encode_phrases(phrases) for encoder in self.encoders])
