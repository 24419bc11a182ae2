"""Fixed cells of one feature map, for models that use grid or whole-image features."""

from typing import Annotated

import torch
from PIL import Image
from pydantic import Field, PositiveInt
from torch import Tensor

from ..io.images import channels_first
from ..store.image_regions import CELL
from .base import Detections, Detector, DetectorSettings, Files, Size
from .networks.backbone import Backbone, fetch_backbone, load_backbone


class Settings(DetectorSettings):
    cells: PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)] = 7
    side: int | None = Field(448, ge=32)

    @property
    def crops(self) -> bool:
        return False

    @property
    def region_kinds(self) -> list[str]:
        return [CELL]

    def fetch(self) -> Files:
        return {"backbone": fetch_backbone(self.backbone)}

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return Grid(self, load_backbone(files["backbone"], device, dtype, pooled=False))


class Grid(Detector):
    def __init__(self, settings: Settings, backbone: Backbone) -> None:
        self.side, self.backbone = settings.side, backbone
        self.classes = ["region"]  # a cell is not an object, so L says nothing
        grids = settings.cells if isinstance(settings.cells, list) else [settings.cells]
        self.cells = torch.cat([cell_boxes(per_side) for per_side in grids]).to(backbone.device)

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        return self.backbone.stretch(torch.from_numpy(channels_first(image)), self.side)

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        scores = torch.ones_like(self.cells[:, 0])
        return [
            Detections(self.cells * scores.new_tensor(size * 2), 0 * scores.long(), scores, features)
            for features, size in zip(self.backbone.encode_boxes(inputs, self.cells), sizes, strict=True)
        ]


def cell_boxes(per_side: int) -> Tensor:
    """The corners of a square grid's cells, row by row, as fractions of the image."""
    steps = torch.arange(per_side)
    starts = torch.cartesian_prod(steps, steps).flip(1)
    return torch.cat([starts, starts + 1], dim=1) / per_side
