"""Any detectron2 detector, from its config, weights and class list."""

import importlib.util
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..io.class_names import fetch_names, read_names
from ..io.downloads import fetch_file
from ..io.hashing import hash_json
from ..io.hub import Weights
from ..runtime.errors import LatError
from .base import Detections, Detector, Files, ShortSideSettings, Size
from .networks import detectron as network


class Settings(ShortSideSettings):
    weights: str | None  # type: ignore[assignment]  # null where none are public
    config: str | None
    classes: str | None = None

    def require(self) -> None:
        if not (self.weights and self.config):
            raise LatError(
                "This detector has no public weights, so it needs your own. In its entry in params.yaml, set `weights` "
                "to the checkpoint, `config` to the detectron2 config that it was trained with, and `classes` to a "
                "text file with one class name per line."
            )
        network.require_detectron2()

    def fetch(self) -> Files:
        path = config_path(str(self.config))
        # The resolved config is hashed, so that a change to a file that it inherits from counts too.
        config = Weights(path, hash_json(network.describe_config(network.read_config(path))))
        return {"config": config, "weights": fetch_file(str(self.weights), "weights")} | fetch_names(
            classes=self.classes
        )

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return Detectron(self, files, device, dtype)


class Detectron(Detector):
    def __init__(self, settings: Settings, files: Files, device: torch.device, dtype: torch.dtype) -> None:
        self.settings, config = settings, network.read_config(files["config"].path)
        self.model, self.input = network.build(config)
        network.load_weights(self.model, files["weights"].path)
        self.classes = read_names(files["classes"].path) if "classes" in files else network.known_classes(config)
        if len(self.classes) != (count := network.class_count(self.model)):
            raise LatError(
                f"{settings.config} has {count:,} classes, but {len(self.classes):,} names are known for them. "
                "Set `classes` to a text file with one name per line."
            )
        for module in self.model.modules():
            wanted = {"test_score_thresh": settings.floor, "mask_on": False, "keypoint_on": False}
            # The limit is only ever raised, because detectron2 drops empty boxes after applying it.
            for limit in ("test_topk_per_image", "max_detections_per_image"):
                wanted[limit] = max(getattr(module, limit, 0), settings.max_regions)
            vars(module).update({name: value for name, value in wanted.items() if hasattr(module, name)})
        network.tune(self.model.to(device), dtype)
        if not settings.crops:
            self._watch_region_head()

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        return self.input.resize(image, self.settings)

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        outputs = self.model(
            [{"image": image, "width": w, "height": h} for image, (w, h) in zip(inputs, sizes, strict=True)]
        )
        found = []
        for output, size in zip(outputs, sizes, strict=True):
            each = output["instances"]
            candidates = Detections(each.pred_boxes.tensor, each.pred_classes, each.scores)
            if not self.settings.crops:
                candidates = replace(candidates, features=each.features)
            found.append(self.settings.select(candidates, size))
        return found

    def _watch_region_head(self) -> None:
        """Hooks the box predictor, so that each detection also has the feature vector that it was classified from."""
        predictor: Any = getattr(getattr(self.model, "roi_heads", None), "box_predictor", None)
        if not hasattr(predictor, "inference"):
            raise LatError(f"{self.settings.config} has no single region head. Set its backbone to a timm model.")
        seen: dict[str, Tensor] = {}
        predictor.register_forward_pre_hook(lambda _, inputs: seen.update(features=inputs[0].flatten(1)))
        inference = predictor.inference

        def with_features(predictions: Any, proposals: Any) -> Any:
            # detectron2 would drop rows that are not finite, and its indices would then not match the features.
            self.settings.check_finite(*predictions)
            results, kept = inference(predictions, proposals)
            per_image = seen.pop("features").split([len(each) for each in proposals])
            for result, features, rows in zip(results, per_image, kept, strict=True):
                result.features = features[rows]
            return results, kept

        predictor.inference = with_features


def config_path(name: str) -> Path:
    """A file, or else a name in detectron2's model zoo."""
    spec: Any = importlib.util.find_spec("detectron2")
    for path in (Path(name).expanduser(), Path(spec.origin).parent / "model_zoo/configs" / name):
        if path.is_file():
            return path.resolve()
    raise LatError(f"`config` is {name}, which is neither a file nor a config of detectron2's model zoo.")
