"""The usual extraction recipe, as the libraries' documentation has it: float32, one image at a time, crops batched."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torchvision import transforms
from torchvision.ops import box_iou
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from lat.pipeline.extraction.extractor import Recipe
from lat.pipeline.regions import Regions

MATCH_IOU = 0.9


class PlainExtractor:
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        assert recipe.backbone, "the usual recipe encodes crops"
        self.settings, self.device = recipe.settings, device
        self.processor = AutoImageProcessor.from_pretrained(recipe.detector.path)
        self.model = AutoModelForObjectDetection.from_pretrained(recipe.detector.path).eval().to(device)
        self.backbone = timm.create_model(f"local-dir:{recipe.backbone.path}", pretrained=True, num_classes=0)
        self.backbone.eval().to(device)
        config = timm.data.resolve_model_data_config(self.backbone)
        self.transform = transforms.Compose(
            [
                transforms.Resize(config["input_size"][1:], transforms.InterpolationMode(config["interpolation"])),
                transforms.ToTensor(),
                transforms.Normalize(config["mean"], config["std"]),
            ]
        )

    @torch.inference_mode()
    def __call__(self, path: Path) -> Regions:
        image = Image.open(path).convert("RGB")
        output = self.model(**self.processor(images=image, return_tensors="pt").to(self.device))
        (found,) = self.processor.post_process_object_detection(output, self.settings.threshold, [image.size[::-1]])
        best = found["scores"].argsort(descending=True, stable=True)[: self.settings.max_regions]
        boxes, labels, scores = (found[key][best].cpu().numpy() for key in ("boxes", "labels", "scores"))
        boxes = boxes.clip(0, image.size * 2)
        crops = [self.transform(image.crop(tuple(box))) for box in boxes.tolist()]
        features = self.backbone(torch.stack(crops).to(self.device)).cpu().numpy() if crops else np.empty((0, 0))
        return Regions(features, boxes, labels, scores, image.size)


def agreement(ours: Sequence[Regions], plain: Sequence[Regions]) -> dict[str, float]:
    """The share of `plain`'s regions that one of ours matches in label and box, and the cosine of those pairs' V."""
    cosines = []
    for mine, theirs in zip(ours, plain, strict=True):
        overlap = box_iou(torch.tensor(theirs.boxes).float(), torch.tensor(mine.boxes)).numpy()
        overlap *= theirs.labels[:, None] == mine.labels
        for row, candidates in enumerate(overlap):
            if candidates.max(initial=0) >= MATCH_IOU:
                match = candidates.argmax()
                a, b = theirs.features[row], mine.features[match].astype(np.float32)
                cosines.append(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
                overlap[:, match] = 0  # each of ours matches once
    total = sum(len(each.boxes) for each in plain)
    return {
        "regions": total,
        "matched": len(cosines) / total,
        "cosine_mean": float(np.mean(cosines)),
        "cosine_median": float(np.median(cosines)),
        "cosine_min": float(np.min(cosines)),
    }
