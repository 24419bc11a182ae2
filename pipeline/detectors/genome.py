"""The bottom-up Visual Genome detector (Anderson et al. 2018), on current detectron2."""

from dataclasses import replace
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from ..io.class_names import fetch_names, read_names
from ..io.downloads import fetch_file
from ..runtime.errors import LatError
from .base import Detections, Detector, Files, ShortSideSettings, Size
from .networks import detectron as network

CLASSES, ATTRIBUTES = 1600, 400
SUPPRESSION_IOU = 0.3
CONFIG = {
    "MODEL.PIXEL_MEAN": [102.9801, 115.9465, 122.7717],
    "MODEL.RESNETS.DEPTH": 101,
    "MODEL.ANCHOR_GENERATOR.SIZES": [[64, 128, 256, 512]],
    "MODEL.RPN.CONV_DIMS": [512],
    "MODEL.RPN.PRE_NMS_TOPK_TEST": 6000,
    "MODEL.RPN.POST_NMS_TOPK_TEST": 300,
    "MODEL.ROI_HEADS.NAME": "Res5ROIHeads",
    "MODEL.ROI_HEADS.NUM_CLASSES": CLASSES,
    "MODEL.ROI_BOX_HEAD.POOLER_TYPE": "ROIPool",
    "INPUT.MIN_SIZE_TEST": 600,
    "INPUT.MAX_SIZE_TEST": 1000,
}


class Settings(ShortSideSettings):
    classes: str = "genome"
    attributes: str | None = "genome"  # null for a checkpoint with no attribute head

    def require(self) -> None:
        network.require_detectron2()

    def fetch(self) -> Files:
        weights = fetch_file(self.weights, "weights")
        return {"weights": weights} | fetch_names(classes=self.classes, attributes=self.attributes)

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return Genome(self, files, device, dtype)


def build_network(attributes: bool) -> tuple[Any, network.InputFormat]:
    """A C4 Faster R-CNN, changed where the Caffe model differs."""
    from detectron2.config import get_cfg

    config = get_cfg()
    config.merge_from_list([part for pair in CONFIG.items() for part in pair])
    model, input_format = network.build(config)
    stem, res5, predictor = model.backbone.stem, model.roi_heads.res5, model.roi_heads.box_predictor
    stem.forward = lambda pixels: functional.max_pool2d(stem.conv1(pixels).relu_(), 3, 2, ceil_mode=True)
    res5[0].conv1.stride = res5[0].shortcut.stride = (1, 1)
    for block in res5:
        block.conv2.padding = block.conv2.dilation = (2, 2)
    if attributes:
        predictor.cls_embedding = nn.Embedding(CLASSES + 1, 256)
        predictor.fc_attr = nn.Linear(2048 + 256, 512)
        predictor.attr_score = nn.Linear(512, ATTRIBUTES + 1)
    return model, input_format


class Genome(Detector):
    def __init__(self, settings: Settings, files: Files, device: torch.device, dtype: torch.dtype) -> None:
        self.settings = settings
        self.classes = read_names(files["classes"].path)
        self.attributes = read_names(files["attributes"].path) if settings.attributes else None
        for setting, names, count in (("classes", self.classes, CLASSES), ("attributes", self.attributes, ATTRIBUTES)):
            if names and len(names) != count:
                raise LatError(f"`{setting}` has {len(names):,} names, and the network has {count:,}.")
        self.model, self.input = build_network(bool(self.attributes))
        network.load_weights(self.model, files["weights"].path)
        network.tune(self.model.to(device), dtype)

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        return self.input.resize(image, self.settings)

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        images = self.model.preprocess_image([{"image": image} for image in inputs])
        maps = self.model.backbone(images.tensor)
        proposals = [each.proposal_boxes for each in self.model.proposal_generator(images, maps)[0]]
        features = self.model.roi_heads._shared_roi_transform([maps["res4"]], proposals).mean((2, 3))
        return [
            self._regions(boxes.tensor, rows, size, inputs.shape[2:])
            for boxes, rows, size in zip(proposals, features.split([*map(len, proposals)]), sizes, strict=True)
        ]

    def _regions(self, boxes: Tensor, features: Tensor, size: Size, shape: torch.Size) -> Detections:
        """As in the published features, a box is the proposal that its V was pooled from, not the regressed one."""
        predictor = self.model.roi_heads.box_predictor
        probabilities = predictor.cls_score(features).softmax(1)
        foreground = probabilities[:, :-1]
        in_pixels = boxes * boxes.new_tensor([size[0] / shape[1], size[1] / shape[0]] * 2)
        candidates = Detections(in_pixels, foreground.argmax(1), surviving_scores(boxes, foreground), features)
        if self.attributes:
            joined = torch.cat([features, predictor.cls_embedding(probabilities.argmax(1))], dim=1)
            logits = predictor.attr_score(predictor.fc_attr(joined).relu())
            candidates = replace(candidates, attributes=logits[:, :-1].argmax(1))
        return self.settings.select(candidates, size)


def surviving_scores(boxes: Tensor, scores: Tensor) -> Tensor:
    """Each box's best score among the classes in which it survives NMS. `scores` is (R, classes).

    All classes share the boxes, so NMS runs for all classes at once, one rank at a time.
    """
    from torchvision.ops import box_iou

    overlapping = box_iou(boxes, boxes) > SUPPRESSION_IOU
    classes = torch.arange(scores.shape[1], device=scores.device)
    suppressed, kept = torch.zeros(2, *scores.T.shape, dtype=torch.bool, device=scores.device)
    for best in scores.argsort(dim=0, descending=True, stable=True):
        survives = ~suppressed[classes, best]
        kept[classes, best] = survives
        suppressed |= overlapping[best] & survives[:, None]
    return (scores * kept.T).amax(1)
