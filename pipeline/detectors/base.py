"""What every detector takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

import torch
from PIL import Image
from pydantic import Field, model_validator

from lat.pipeline.hub import Weights
from lat.pipeline.settings import Entry

OWN_FEATURES = "detector"


@dataclass(frozen=True)
class Detections:
    """One image's R selected regions, best first."""

    boxes: torch.Tensor  # (R, 4) x1, y1, x2, y2 in the image's pixels, inside it
    labels: torch.Tensor  # (R,)
    scores: torch.Tensor  # (R,)
    features: torch.Tensor | None = None  # (R, C), when V is the detector's own


class Detector(Protocol):
    classes: list[str]

    def prepare(self, image: Image.Image) -> torch.Tensor:
        """The network's input for one RGB image. Runs in a decoding thread."""

    def detect(self, inputs: torch.Tensor, sizes: list[tuple[int, int]]) -> list[Detections]:
        """`inputs` stacks prepared images of one shape, never padded. `sizes` are their widths and heights."""


class DetectorSettings(Entry, ABC):
    """A detector's file subclasses this as `Settings`."""

    weights: str = Field(min_length=1)
    backbone: str = Field(min_length=1)
    threshold: float = Field(0.7, ge=0, le=1)
    min_regions: int = Field(0, ge=0)
    max_regions: int = Field(100, ge=1)
    thumbnail_side: int = Field(320, ge=0)
    max_enlarge: float = Field(1.875, ge=1)
    precision: Literal["auto", "float32"] = "auto"

    @abstractmethod
    def fetch(self) -> Weights:
        """Finds or downloads the detector's weights."""

    @abstractmethod
    def load(self, weights: Weights, device: torch.device, dtype: torch.dtype) -> Detector: ...

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_regions > self.max_regions:
            raise ValueError(f"min_regions ({self.min_regions}) is above max_regions ({self.max_regions})")
        return self

    def local_weights(self) -> list[str]:
        return [self.weights] if self.backbone == OWN_FEATURES else [self.weights, self.backbone]

    def short_side_for(self, size: tuple[int, int], published: int) -> int:
        """Enlarging a thumbnail to the published size costs as much as a photograph and adds no detail."""
        return published if max(size) > self.thumbnail_side else min(published, round(min(size) * self.max_enlarge))

    def select(self, boxes: Any, labels: Any, scores: Any, size: tuple[int, int]) -> Detections:
        """The candidates at or over the threshold, topped up or cut to the range, best first."""
        count = min(max(int((scores >= self.threshold).sum()), self.min_regions), self.max_regions)
        keep = scores.argsort(descending=True, stable=True)[:count]
        return Detections(boxes[keep].clamp(min=0).minimum(boxes.new_tensor(size * 2)), labels[keep], scores[keep])
