"""Each library's usual extraction recipe: float32, one image at a time, crops batched.

The Genome model and CenterNet have no library that still installs, so theirs is our network with no tuning.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor
from torchvision import ops, transforms

from ..pipeline.detectors.base import Detections
from ..pipeline.detectors.everyday_classes import EVERYDAY_CLASSES
from ..pipeline.extraction.extractor import Recipe
from ..pipeline.io.class_names import read_names
from ..pipeline.io.files import read_json
from ..pipeline.store.image_regions import Regions
from ..pipeline.words.text import label_words
from ..pipeline.words.text_tower import cached_text_vectors

Detect = Callable[[Image.Image, Path], Detections]


class PlainExtractor:
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.settings: Any = recipe.settings
        self.device, paths = device, {role: file.path for role, file in recipe.files.items()}
        self.detect: Detect = RECIPES[Path(self.settings.source).stem](self.settings, paths, device)
        if self.settings.crops:
            self.backbone, self.transform = load_backbone(paths["backbone"], device)

    @torch.no_grad()
    def __call__(self, path: Path) -> Regions:
        image = Image.open(path).convert("RGB")
        found = self.detect(image, path)
        found = found[found.scores.argsort(descending=True, stable=True)[: getattr(self.settings, "max_regions", None)]]
        boxes = found.boxes.cpu().numpy().clip(0, image.size * 2)
        if self.settings.crops:
            corners = [
                (min(x1, image.width - 1), min(y1, image.height - 1), x2, y2) for x1, y1, x2, y2 in boxes.round()
            ]
            crops = [self.transform(image.crop((x, y, max(x2, x + 1), max(y2, y + 1)))) for x, y, x2, y2 in corners]
            found = replace(found, features=self.backbone(torch.stack(crops).to(self.device)) if crops else found.boxes)
        arrays = {name: value.cpu().numpy() for name, value in vars(found).items() if value is not None}
        return Regions(**arrays | {"boxes": boxes}, size=image.size)


def load_backbone(path: Path, device: torch.device, side: int | None = None) -> tuple[Any, Any]:
    model = timm.create_model(f"local-dir:{path}", pretrained=True, num_classes=0).eval().to(device)
    config = timm.data.resolve_model_data_config(model)
    shape = (side, side) if side else config["input_size"][1:]
    resize = transforms.Resize(shape, transforms.InterpolationMode(config["interpolation"]))
    return model, transforms.Compose(
        [resize, transforms.ToTensor(), transforms.Normalize(config["mean"], config["std"])]
    )


def huggingface(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    processor = AutoImageProcessor.from_pretrained(paths["weights"])
    model = AutoModelForObjectDetection.from_pretrained(paths["weights"]).eval().to(device)

    def detect(image: Image.Image, _: Path) -> Detections:
        output = model(**processor(images=image, return_tensors="pt").to(device))
        return Detections(**processor.post_process_object_detection(output, settings.floor, [image.size[::-1]])[0])

    return detect


def yolo(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    from ..pipeline.detectors.yolo import import_ultralytics

    import_ultralytics()
    from ultralytics import YOLO

    model, threads = YOLO(paths["weights"]), torch.get_num_threads()
    options = {"imgsz": settings.side} if settings.side else {}

    def detect(image: Image.Image, _: Path) -> Detections:
        result: Any = model.predict(image, conf=settings.floor, device=device, verbose=False, **options)
        torch.set_num_threads(threads)  # it leaves a core idle, which would flatter us
        return Detections(result[0].boxes.xyxy, result[0].boxes.cls.long(), result[0].boxes.conf)

    return detect


def detectron(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    from detectron2.config import get_cfg
    from detectron2.engine import DefaultPredictor
    from detectron2.modeling.postprocessing import detector_postprocess

    config = get_cfg()
    config.merge_from_file(str(paths["config"]))
    config.merge_from_list(["MODEL.WEIGHTS", str(paths["weights"]), "MODEL.DEVICE", str(device)])
    config.MODEL.ROI_HEADS.SCORE_THRESH_TEST = config.MODEL.RETINANET.SCORE_THRESH_TEST = settings.floor
    predictor = DefaultPredictor(config)

    def detect(image: Image.Image, _: Path) -> Detections:
        if settings.crops:
            found = predictor(np.array(image)[:, :, ::-1])["instances"]
            return Detections(found.pred_boxes.tensor, found.pred_classes, found.scores)
        proposals, features, _scale = region_features(predictor.model, predictor.aug, image)
        head = predictor.model.roi_heads.box_predictor
        (found,), (kept,) = head.inference(head(features), proposals)
        found.features = features[kept]
        found = detector_postprocess(found, image.height, image.width)
        return Detections(found.pred_boxes.tensor, found.pred_classes, found.scores, found.features)

    return detect


def region_features(model: Any, resize: Any, image: Image.Image) -> tuple[Any, Tensor, Tensor]:
    """A Faster R-CNN's proposals, their features, and the factors from their frame to the image's."""
    pixels = np.array(image)[:, :, ::-1]
    pixels = resize.get_transform(pixels).apply_image(pixels)
    images = model.preprocess_image([{"image": torch.tensor(pixels.transpose(2, 0, 1).astype("float32"))}])
    maps, heads = model.backbone(images.tensor), model.roi_heads
    proposals, _ = model.proposal_generator(images, maps)
    inputs = [maps[name] for name in heads.in_features], [proposals[0].proposal_boxes]
    features = (
        heads.res5(heads.pooler(*inputs)).mean((2, 3))
        if hasattr(heads, "res5")
        else heads.box_head(heads.box_pooler(*inputs))
    )
    return proposals, features, features.new_tensor([image.width / pixels.shape[1], image.height / pixels.shape[0]] * 2)


def genome(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    from detectron2.checkpoint import DetectionCheckpointer
    from detectron2.data.transforms import ResizeShortestEdge

    from ..pipeline.detectors.genome import build_network

    model, _ = build_network(attributes=True)
    DetectionCheckpointer(model.to(device)).load(str(paths["weights"]))
    side = settings.short_side or 600
    resize, head = ResizeShortestEdge(side, round(side * 1000 / 600)), model.roi_heads.box_predictor

    def detect(image: Image.Image, _: Path) -> Detections:
        proposals, features, scale = region_features(model, resize, image)
        boxes, scores = proposals[0].proposal_boxes.tensor, head.cls_score(features).softmax(1)
        best = torch.zeros_like(boxes[:, 0])
        for column in scores.T[:-1]:
            kept = ops.nms(boxes, column, 0.3)
            best[kept] = best[kept].maximum(column[kept])
        hidden = head.fc_attr(torch.cat([features, head.cls_embedding(scores.argmax(1))], dim=1)).relu()
        found = Detections(
            boxes * scale, scores[:, :-1].argmax(1), best, features, head.attr_score(hidden)[:, :-1].argmax(1)
        )
        return found[
            best.argsort(descending=True, stable=True)[
                : max(settings.min_regions, int((best >= settings.threshold).sum()))
            ]
        ]

    return detect


def centernet(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    from ..pipeline.detectors.centernet import MEAN, STD
    from ..pipeline.detectors.networks.centernet import CenterNetwork
    from ..pipeline.detectors.networks.centernet_decoding import decode

    state = {key.removeprefix("module."): value for key, value in torch.load(paths["weights"]).items()}
    model = CenterNetwork(2 if "cnvs.1.conv.weight" in state else 1).eval().to(device)
    model.load_state_dict(state)

    def detect(image: Image.Image, _: Path) -> Detections:
        width, height = image.width | 127, image.height | 127
        left, top = width // 2 - image.width // 2, height // 2 - image.height // 2
        frame = np.zeros((height, width, 3))
        frame[top : top + image.height, left : left + image.width] = np.array(image)[:, :, ::-1] / 255
        pixels = torch.tensor((frame - MEAN) / STD, dtype=torch.float32, device=device).permute(2, 0, 1).contiguous()
        return decode(
            model(torch.stack([pixels, pixels.flip(2)])), range(2), (width, height), image.size, settings.floor
        )

    return detect


def annotated(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    coco = json.loads(paths["annotations 0"].read_bytes())
    ids = {image["file_name"]: image["id"] for image in coco["images"]}
    names = {category["id"]: category["name"] for category in coco["categories"]}
    objects = [each for each in coco["annotations"] if not each.get("iscrowd")]
    classes = sorted({names[each["category_id"]] for each in objects})

    def detect(image: Image.Image, path: Path) -> Detections:
        found = [each for each in objects if each["image_id"] == ids[path.name]]
        found.sort(key=lambda each: -each["bbox"][2] * each["bbox"][3])
        boxes = ops.box_convert(torch.tensor([each["bbox"] for each in found]).view(-1, 4).float(), "xywh", "xyxy")
        labels = torch.tensor([classes.index(names[each["category_id"]]) for each in found])
        return Detections(boxes, labels, torch.ones(len(found)))

    return detect


def owl(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    """The class names' vectors are computed once, and read from LAT's cache from then on."""
    from transformers import AutoImageProcessor, AutoModelForZeroShotObjectDetection

    processor = AutoImageProcessor.from_pretrained(paths["weights"])
    model = AutoModelForZeroShotObjectDetection.from_pretrained(paths["weights"]).eval().to(device)
    names = read_names(paths["classes"]) if settings.classes else EVERYDAY_CLASSES
    names = [" ".join(label_words(name)) for name in names]
    queries = cached_text_vectors(model.base_model, settings.fetch()["weights"], names)[None, :, :-1]

    def detect(image: Image.Image, _: Path) -> Detections:
        feature_map = model.image_embedder(**processor(images=image, return_tensors="pt").to(device))[0]
        patches = feature_map.flatten(1, 2)
        logits, embeddings = model.class_predictor(patches, queries)
        output = SimpleNamespace(logits=logits, pred_boxes=model.box_predictor(patches, feature_map))
        found = Detections(**processor.post_process_object_detection(output, -1, [image.size[::-1]])[0])
        # V's direction. Its length, the box's scale, does not change a cosine.
        shifts = model.class_head.logit_shift(patches)
        found = replace(found, features=torch.cat([embeddings, shifts], dim=2)[0])
        return found[ops.nms(found.boxes, found.scores, settings.max_overlap)]

    return detect


def whole_image(paths: dict[str, Path], device: torch.device) -> Detect:
    """A Hugging Face encoder's own vector of the image. It has none for cells, so this is less work than ours."""
    from transformers import AutoImageProcessor, AutoModel

    processor = AutoImageProcessor.from_pretrained(paths["backbone"])
    model = AutoModel.from_pretrained(paths["backbone"]).eval().to(device)
    encode = getattr(model, "get_image_features", model)

    def detect(image: Image.Image, _: Path) -> Detections:
        vector = encode(**processor(images=image, return_tensors="pt").to(device)).pooler_output.cpu()
        return Detections(torch.tensor([[0.0, 0, *image.size]]), torch.zeros(1).long(), torch.ones(1), vector)

    return detect


def grid(settings: Any, paths: dict[str, Path], device: torch.device) -> Detect:
    if "model_type" in read_json(paths["backbone"] / "config.json"):
        return whole_image(paths, device)
    model, transform = load_backbone(paths["backbone"], device, settings.side)
    cells = settings.cells

    def detect(image: Image.Image, _: Path) -> Detections:
        pooled = torch.nn.functional.adaptive_avg_pool2d(
            model.forward_features(transform(image)[None].to(device)), cells
        )
        corners = torch.tensor([[x, y, x + 1, y + 1] for y in range(cells) for x in range(cells)])
        ones = torch.ones(len(corners))
        return Detections(
            corners / cells * torch.tensor(image.size * 2), 0 * ones.long(), ones, pooled[0].flatten(1).T.cpu()
        )

    return detect


RECIPES = {each.__name__: each for each in (huggingface, yolo, detectron, genome, centernet, annotated, owl, grid)}
