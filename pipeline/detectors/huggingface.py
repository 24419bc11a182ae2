"""Any object detector that transformers loads with AutoModelForObjectDetection: DETR, RT-DETR, YOLOS and so on."""

from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from torch.utils._pytree import tree_leaves

from ..io.hub import Weights, fetch_weights
from ..io.pretrained import load_pretrained
from ..runtime.errors import LatError
from ..tuning.convolutions import tune
from .base import Detections, Detector, Files, ShortSideSettings, Size
from .networks.pooling import pool_boxes


class Settings(ShortSideSettings):
    def fetch(self) -> Files:
        return {"weights": fetch_weights(self.weights)}

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return HuggingFaceDetector(self, files["weights"], device, dtype)


class HuggingFaceDetector(Detector):
    def __init__(self, settings: Settings, weights: Weights, device: torch.device, dtype: torch.dtype) -> None:
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

        self.settings = settings
        self.model = load_pretrained(AutoModelForObjectDetection, weights).to(device)
        self.processor = AutoImageProcessor.from_pretrained(weights.path, trust_remote_code=False)
        names = self.model.config.id2label
        self.classes = [names.get(index, "") for index in range(max(names) + 1)]
        if settings.short_side and not self.processor.size.get("shortest_edge"):
            raise LatError(f"{settings.weights} takes a fixed input size. Set its short_side to null.")

        body = self.model.base_model
        if not settings.crops:
            if not hasattr(body, "backbone"):
                raise LatError(f"{settings.weights} has no feature map to pool. Set its backbone to a timm model.")
            body.backbone.register_forward_hook(self._keep_map)
        probe = self.prepare(Image.new("RGB", (160, 160)), "")[None].to(device)
        # The backbone is most of the work, and half precision in the rest would double the error in the boxes.
        exact = [part for name, part in body.named_children() if name != "backbone" and hasattr(body, "backbone")]
        tune(body, lambda: self.model(pixel_values=probe), dtype, exact)

    def prepare(self, image: Image.Image, name: str) -> torch.Tensor:
        size = {key: value for key, value in dict(self.processor.size).items() if value}
        if short := size.get("shortest_edge"):
            sides = self.settings.sides(image.size, short, size.get("longest_edge", short))
            size |= {
                key: side for key, side in zip(("shortest_edge", "longest_edge"), sides, strict=True) if key in size
            }
        return self.processor(images=image, size=size, do_pad=False, return_tensors="pt")["pixel_values"][0]

    def detect(self, inputs: torch.Tensor, sizes: list[Size]) -> list[Detections]:
        output = self.model(pixel_values=inputs)
        self.settings.check_finite(output.logits, output.pred_boxes)
        candidates = self.processor.post_process_object_detection(
            output, threshold=-1.0, target_sizes=[(height, width) for width, height in sizes]
        )
        found = [
            self.settings.select(Detections(each["boxes"], each["labels"], each["scores"]), size)
            for each, size in zip(candidates, sizes, strict=True)
        ]
        if self.settings.crops:
            return found
        return [
            replace(each, features=pool_boxes(feature_map, each.boxes, size))
            for each, feature_map, size in zip(found, self._maps, sizes, strict=True)
        ]

    def _keep_map(self, _module: Any, _inputs: Any, output: Any) -> None:
        # A backbone returns its feature maps from shallow to deep, mixed with masks, which have three axes.
        self._maps = [leaf for leaf in tree_leaves(output) if isinstance(leaf, torch.Tensor) and leaf.ndim == 4][-1]
