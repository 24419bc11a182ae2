"""Recovering labels from features. A Faster R-CNN's classifier is one linear layer on the stored vector."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from ..io.state_dicts import read_state_dict
from ..runtime.errors import LatError
from ..store.image_regions import Regions


class Classifier:
    def __init__(self, path: Path, background: Literal["first", "last"]) -> None:
        tensors = read_state_dict(path)
        layers = [key.removesuffix("weight") for key in tensors if key == "weight" or key.endswith("cls_score.weight")]
        if len(layers) != 1 or f"{layers[0]}bias" not in tensors:
            raise LatError(
                f"{path} must hold one `cls_score.weight` and `cls_score.bias`, or just `weight` and `bias`."
            )
        self.weight, self.bias = (tensors[layers[0] + part].float() for part in ("weight", "bias"))
        self.foreground = slice(1, None) if background == "first" else slice(-1)
        # Most proposals are background, so that class has the largest bias. Guessing wrong would shift every label.
        other, row = ("last", len(self.bias) - 1) if background == "first" else ("first", 0)
        if self.bias[row] > torch.cat([self.bias[:row], self.bias[row + 1 :]]).max():
            raise LatError(f"By its biases, {path} has the background class {other}. Set `background` to {other}.")

    @property
    def class_count(self) -> int:
        return len(self.bias) - 1

    def label(self, regions: Regions) -> Regions:
        if len(regions.features) and regions.features.shape[1] != self.weight.shape[1]:
            raise ValueError(f"the classifier takes {self.weight.shape[1]} features, not {regions.features.shape[1]}")
        features = torch.from_numpy(regions.features.astype(np.float32).reshape(-1, self.weight.shape[1]))
        scores, labels = torch.addmm(self.bias, features, self.weight.T).softmax(1)[:, self.foreground].max(1)
        return replace(regions, labels=labels.numpy(), scores=scores.numpy())
