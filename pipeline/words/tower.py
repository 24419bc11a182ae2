"""Vectors of words and of whole phrases from the text tower of SigLIP, CLIP or OWL-ViT."""

from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ..io.hub import Weights, fetch_weights
from ..io.pretrained import load_pretrained
from ..runtime.device import fastest_dtype
from ..tuning.transformer import tune_transformer
from .base import PretrainedSettings
from .text_tower import TextTower

# Their mean stands for what all words' vectors have in common.
_ORDINARY_WORDS = """
man dog table street water food tree shirt car room ball window red small old wooden
sitting holding look play eat have is the what where two many on with near of
"""


class Settings(PretrainedSettings):
    words_per_task = 512

    precision: Literal["auto", "float32"] = "auto"

    @property
    def shared_spaces(self) -> list[str]:
        return [self.weights]

    def fetch(self) -> Weights:
        return fetch_weights(self.weights)

    def load(self, weights: Weights, device: torch.device) -> "TowerEncoder":
        return TowerEncoder(weights, device, fastest_dtype(device) if self.precision == "auto" else torch.float32)


class TowerEncoder:
    """A phrase gets the tower's own vector. Q and L are centred and scaled to unit RMS, as other encoders' are."""

    def __init__(self, weights: Weights, device: torch.device, dtype: torch.dtype) -> None:
        from transformers import AutoModel

        model = load_pretrained(AutoModel, weights, unused=())
        self.tower = TextTower(model, weights)
        del model.vision_model
        tune_transformer(model.to(device).text_model, dtype)

    def encode_phrases(self, phrases: list[str]) -> np.ndarray:
        return self.tower(phrases).cpu().numpy()

    def encode(self, words: list[str]) -> np.ndarray:
        centred = self.tower(words) - self._centre
        return (centred / centred.square().mean(1, keepdim=True).sqrt()).cpu().numpy()

    @cached_property
    def _centre(self) -> Tensor:
        return self.tower(_ORDINARY_WORDS.split()).mean(0)
