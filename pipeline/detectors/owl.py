"""OWL-ViT and OWLv2 (Minderer et al. 2022, 2023), detectors that can score a box against any text.

A box's logit for a text is scale * (embedding . text + shift). V is [scale * embedding, scale * shift], so the logit
for any later text is the dot product of V with that text's vector from `words: owl`.
"""

from typing import Any

import torch
from PIL import Image
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from ..io.class_names import fetch_names, read_names
from ..io.hub import fetch_weights
from ..io.pretrained import load_pretrained
from ..runtime.errors import LatError
from ..store.image_regions import BOX, OPEN_BOX
from ..tuning.transformer import tune_transformer
from ..words.text import label_words
from ..words.text_tower import OWL_MODELS, cached_text_vectors
from .base import Detections, Detector, Files, ScoredSettings, Size
from .everyday_classes import EVERYDAY_CLASSES


class Settings(ScoredSettings):
    has_own_features = True

    classes: str | None = None  # a file with one name per line, or `genome`. None is EVERYDAY_CLASSES
    max_overlap: float = Field(1.0, gt=0, le=1)  # a box with a higher IoU with a better box is dropped

    @property
    def region_kinds(self) -> list[str]:
        return [BOX if self.crops else OPEN_BOX]

    @property
    def shared_spaces(self) -> list[str]:
        return [self.backbone if self.crops else self.weights]

    def fetch(self) -> Files:
        return {"weights": fetch_weights(self.weights)} | fetch_names(classes=self.classes)

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> "Owl":
        return Owl(self, files, device, dtype)


class Owl(Detector):
    def __init__(self, settings: Settings, files: Files, device: torch.device, dtype: torch.dtype) -> None:
        from transformers import AutoImageProcessor, AutoModelForZeroShotObjectDetection

        self.settings, weights = settings, files["weights"]
        self.model: Any = load_pretrained(AutoModelForZeroShotObjectDetection, weights)
        if self.model.config.model_type not in OWL_MODELS:
            raise LatError(f"{settings.weights} is a {self.model.config.model_type} model, not OWL-ViT or OWLv2.")
        self.processor = AutoImageProcessor.from_pretrained(weights.path, trust_remote_code=False)
        self.classes = read_names(files["classes"].path) if settings.classes else EVERYDAY_CLASSES
        names = [" ".join(label_words(name)) for name in self.classes]
        self.class_vectors = cached_text_vectors(self.model.to(device).base_model, weights, names)
        tune_transformer(self.model.base_model.vision_model, dtype)

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        return self.processor(images=image, return_tensors="pt")["pixel_values"][0]

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        from torchvision.ops import box_convert

        feature_maps, _ = self.model.image_embedder(inputs)
        patches, head = feature_maps.flatten(1, 2), self.model.class_head
        boxes = box_convert(self.model.box_predictor(patches, feature_maps), "cxcywh", "xyxy")
        scales = functional.elu(head.logit_scale(patches)) + 1
        features = scales * torch.cat([functional.normalize(head.dense0(patches), dim=2), head.logit_shift(patches)], 2)
        self.settings.check_finite(features, boxes)
        logits, labels = (features @ self.class_vectors.T).max(2)
        candidates = map(Detections, boxes, labels, logits.sigmoid(), features)
        return [self._select(each, size) for each, size in zip(candidates, sizes, strict=True)]

    def _select(self, candidates: Detections, size: Size) -> Detections:
        from torchvision.ops import nms

        # OWLv2 pads the image to a square, and gives its boxes as fractions of that.
        frame = (max(size), max(size)) if self.model.config.model_type == "owlv2" else size
        boxes = candidates.boxes.mul_(candidates.boxes.new_tensor(frame * 2))
        candidates = candidates[(boxes[:, 0] < size[0]) & (boxes[:, 1] < size[1])]
        distinct = candidates[nms(candidates.boxes, candidates.scores, self.settings.max_overlap)]
        if len(distinct.boxes) < self.settings.min_regions:  # then overlapping boxes are needed to reach that number
            return self.settings.select(candidates, size)
        return self.settings.select(distinct, size)
