"""The base classes of detectors and of their settings."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import torch
from PIL import Image
from pydantic import Field, model_validator
from torch import Tensor

from ..config.settings import Entry
from ..io.hub import Weights
from ..runtime.errors import LatError
from ..store.image_regions import BOX

OWN_FEATURES = "detector"

Size = tuple[int, int]  # width, height
Files = dict[str, Weights]  # by role: `weights`, `backbone`, `classes` and so on


@dataclass(frozen=True)
class Detections:
    """One image's R regions."""

    boxes: Tensor  # (R, 4) x1, y1, x2, y2 in the image's pixels
    labels: Tensor  # (R,)
    scores: Tensor  # (R,)
    features: Tensor | None = None  # (R, C), when V is the detector's own
    attributes: Tensor | None = None  # (R,)

    def __getitem__(self, rows: Tensor) -> "Detections":
        return replace(self, **{name: value[rows] for name, value in vars(self).items() if value is not None})


class Detector(ABC):
    classes: list[str]
    attributes: list[str] | None = None

    @abstractmethod
    def prepare(self, image: Image.Image, name: str) -> Tensor:
        """The network's input for one RGB image. Runs in a decoding thread."""

    @abstractmethod
    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        """`inputs` is a stack of prepared images of the same shape. They are never padded."""


class DetectorSettings(Entry, ABC):
    """A detector's file subclasses this, or a class below, as `Settings`."""

    by_name: ClassVar[bool] = False  # whether regions depend on the file's name as well as its content
    has_own_features: ClassVar[bool] = False  # whether `backbone: detector` is allowed
    max_aspect_ratio: ClassVar[float] = math.inf  # a thinner image is stretched to this before the detector sees it

    backbone: str = Field(min_length=1)
    precision: Literal["auto", "float32"] = "auto"

    @abstractmethod
    def fetch(self) -> Files:
        """Finds or downloads every file that the detector needs, except the backbone that encodes crops."""

    @abstractmethod
    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector: ...

    @model_validator(mode="after")
    def _has_features(self) -> Self:
        if self.backbone == OWN_FEATURES and not self.has_own_features:
            raise ValueError("this detector has no region features of its own, so backbone must name a model")
        return self

    @property
    def crops(self) -> bool:
        """Whether V comes from the backbone on each box's crop."""
        return self.backbone != OWN_FEATURES

    @property
    def region_kinds(self) -> list[str]:
        return [BOX]

    @property
    def shared_spaces(self) -> list[str]:
        """The model that computes V. If it has a text tower, that tower's vectors can be compared with V."""
        return [] if self.backbone == OWN_FEATURES else [self.backbone]

    def with_annotations(self, paths: list[str]) -> Self:
        """Returns these settings, adapted to a data set whose box annotations are in `paths`."""
        return self


class ScoredSettings(DetectorSettings):
    """For a network that scores its boxes."""

    max_aspect_ratio = 20

    weights: str = Field(min_length=1)
    threshold: float = Field(0.7, ge=0, le=1)
    min_regions: int = Field(0, ge=0)
    max_regions: int = Field(100, ge=1)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_regions > self.max_regions:
            raise ValueError(f"min_regions ({self.min_regions}) is above max_regions ({self.max_regions})")
        return self

    @property
    def floor(self) -> float:
        """A library may drop candidates below this score early, because `select` would drop them anyway."""
        return min(self.threshold, 1e-4) if self.min_regions else self.threshold

    def check_finite(self, *outputs: Tensor) -> None:
        """Refuses outputs that overflowed. The threshold would otherwise drop those boxes without a word."""
        if not all(output.isfinite().all() for output in outputs):
            raise LatError(f"{self.weights} gave values that are not finite. Set its precision to float32.")

    def select(self, candidates: Detections, size: Size) -> Detections:
        """Keeps the boxes that reach the threshold, within min_regions and max_regions. Sorted, and clipped."""
        count = min(max(int((candidates.scores >= self.threshold).sum()), self.min_regions), self.max_regions)
        kept = candidates[candidates.scores.argsort(descending=True, stable=True)[:count]]
        kept.boxes.clamp_(min=0).clamp_(max=kept.boxes.new_tensor(size * 2))
        return kept


class ShortSideSettings(ScoredSettings):
    """For a network that scales each image's short side to a set length."""

    has_own_features = True

    short_side: int | None = Field(None, ge=32)
    thumbnail_side: int = Field(320, ge=0)
    max_enlarge: float = Field(1.875, ge=1)

    def sides(self, size: Size, short: int, long: int) -> tuple[int, int]:
        """The target short side and the maximum long side, given the detector's published values."""
        wanted = self.short_side or short
        limit = round(long * wanted / short)
        if max(size) <= self.thumbnail_side:  # enlarging a thumbnail fully costs time and adds no detail
            wanted = min(wanted, max(32, round(min(size) * self.max_enlarge)))
        return wanted, limit
