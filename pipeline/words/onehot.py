"""No pretrained knowledge (section 6.1.2 (vi) of the LAT paper): one-hot words under a projection that is learned.

A one-hot vector times a matrix is a row of it, so the store holds the matrix's initial rows and training moves them.
"""

import hashlib
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import Field

from ..io.hub import Weights
from .base import WordSettings


class Settings(WordSettings):
    learned: Literal["shared", "separate"]  # whether labels and questions have one projection, or one each
    width: int = Field(300, ge=1)

    def fetch(self) -> Weights:
        return Weights(Path(), "")

    def load(self, weights: Weights, device: torch.device) -> "Settings":
        return self

    def encode(self, words: list[str]) -> np.ndarray:
        seeds = (int.from_bytes(hashlib.sha256(word.encode()).digest()) for word in words)
        return np.stack([np.random.default_rng(seed).standard_normal(self.width, np.float32) for seed in seeds])
