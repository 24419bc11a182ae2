"""Fixed cells of one feature map, for baselines that use grid or whole-image features."""

import torch
from PIL import Image
from pydantic import Field
from torch import Tensor

from ..io.images import channels_first
from ..runtime.errors import LatError
from .base import Detections, Detector, DetectorSettings, Files, Size
from .networks.backbone import Backbone, fetch_backbone, pool_boxes


class Settings(DetectorSettings):
    cells: int = Field(7, ge=1)
    side: int = Field(448, ge=32)

    @property
    def crops(self) -> bool:
        return False

    def fetch(self) -> Files:
        return {"backbone": fetch_backbone(self.backbone)}

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return Grid(self, Backbone(files["backbone"], device, dtype, pooled=False))


class Grid(Detector):
    def __init__(self, settings: Settings, backbone: Backbone) -> None:
        shape = backbone.output_shape
        if len(shape) != 3 or shape[0] != backbone.model.num_features:
            raise LatError(f"{settings.backbone} gives no channels-first feature map. Choose a convolutional backbone.")
        self.side, self.backbone = settings.side, backbone
        self.classes = ["region"]  # a cell is not an object, so L says nothing
        steps = torch.arange(settings.cells, device=backbone.device)
        starts = torch.cartesian_prod(steps, steps).flip(1)  # row by row
        self.cells = torch.cat([starts, starts + 1], dim=1) / settings.cells

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        return self.backbone.stretch(torch.from_numpy(channels_first(image)), [self.side] * 2)

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        scores = torch.ones_like(self.cells[:, 0])
        return [
            Detections(
                self.cells * scores.new_tensor(size * 2),
                0 * scores.long(),
                scores,
                pool_boxes(each, self.cells, (1, 1)),
            )
            for each, size in zip(self.backbone(inputs), sizes, strict=True)
        ]
