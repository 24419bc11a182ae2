"""Any Ultralytics detection weights. The LAT paper's are YOLOv3's."""

import copy
import importlib.util
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from pydantic import Field
from torch import Tensor, nn

from ..io.downloads import fetch_file
from ..io.files import cache_folder
from ..io.state_dicts import check_fit
from ..runtime.errors import LatError, first_line
from ..tuning.precision import lower_precision
from .base import Detections, Detector, Files, ScoredSettings, Size

# The release that each family of official weights is pinned to.
RELEASES = "https://github.com/ultralytics/assets/releases/download"
RELEASE, YOLO26_RELEASE = "v8.3.0", "v8.4.0"


class Settings(ScoredSettings):
    side: int | None = Field(None, ge=32, multiple_of=32)
    iou: float = Field(0.7, gt=0, le=1)

    def require(self) -> None:
        if not importlib.util.find_spec("ultralytics"):
            raise LatError('YOLO needs Ultralytics (AGPL). In LAT\'s checkout, run: pip install ".[yolo]"')

    def fetch(self) -> Files:
        source = self.weights
        if re.fullmatch(r"(yolo|rtdetr)[\w.-]*", source) and not Path(source).is_file():
            release = YOLO26_RELEASE if source.startswith("yolo26") else RELEASE
            source = f"{RELEASES}/{release}/{source.removesuffix('.pt')}.pt"
        return {"weights": fetch_file(source, "weights")}

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return Yolo(self, files["weights"].path, device, dtype)


def import_ultralytics() -> None:
    """Imports Ultralytics with auto-install and analytics off, with safe loading on, and with no side effects."""
    environment, patched = dict(os.environ), (Image.open, torch.save)
    os.environ.update(
        YOLO_AUTOINSTALL="false",
        YOLO_CONFIG_DIR=str(cache_folder()),
        YOLO_OFFLINE="true",
        YOLO_VERBOSE="false",
        ULTRALYTICS_SAFE_LOAD="true",
    )
    try:
        importlib.import_module("ultralytics.nn.tasks")  # it reads those variables on import
    finally:
        os.environ.clear()
        os.environ.update(environment)
        Image.open, torch.save = patched  # its Image.open installs a plug-in when it meets an unreadable file


class Yolo(Detector):
    def __init__(self, settings: Settings, path: Path, device: torch.device, dtype: torch.dtype) -> None:
        import_ultralytics()
        from ultralytics.data.augment import LetterBox
        from ultralytics.nn.modules import RTDETRDecoder

        self.settings, self.model = settings, _load(path)
        self.classes = [self.model.names[index] for index in range(len(self.model.names))]
        head = self.model.model[-1]
        self.stretched = isinstance(head, RTDETRDecoder)  # RT-DETR fills a square; YOLO keeps the image's shape
        if hasattr(self.model, "end2end"):
            self.model.end2end = False  # as in `predict`: NMS is more accurate than the one-to-one head
        self.model.fuse(verbose=False).to(device)
        stride = max(32, int(self.model.stride.max()))
        rows, columns = (-(-np.broadcast_to(settings.side or self.model.args["imgsz"], 2) // stride) * stride).tolist()
        self.letterbox = LetterBox((rows, columns), auto=not self.stretched, scale_fill=self.stretched, stride=stride)

        # The head decodes pixel positions, which need float32. Its large hidden layers can still use half precision.
        lower_precision(self.model, dtype, exact=[head])
        for branches in (getattr(head, name, None) or [] for name in ("cv2", "cv3")):
            for index, (*hidden, last) in enumerate(branches):
                branches[index] = nn.Sequential(nn.Sequential(*hidden), last)
                lower_precision(branches[index][0], dtype)

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        return torch.from_numpy(self.letterbox(image=np.array(image))).permute(2, 0, 1)

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        from ultralytics.utils.nms import non_max_suppression
        from ultralytics.utils.ops import scale_boxes, xywh2xyxy

        output = self.model(inputs / 255)[0]
        self.settings.check_finite(output)
        found = []
        # One image at a time, because Ultralytics' NMS skips the rest of a batch when it hits its time limit.
        for rows, (width, height) in zip(output, sizes, strict=True):
            if self.stretched:
                boxes = xywh2xyxy(rows[:, :4]) * rows.new_tensor([width, height] * 2)
            else:
                options = {"max_det": self.settings.max_regions, "end2end": self.model.end2end}
                (rows,) = non_max_suppression(rows[None], self.settings.floor, self.settings.iou, **options)
                boxes = scale_boxes((inputs.shape[2], inputs.shape[3]), rows[:, :4], (height, width))
            found.append(self.settings.select(Detections(boxes, rows[:, 5].long(), rows[:, 4]), (width, height)))
        return found


def _load(path: Path) -> Any:
    from ultralytics.nn.tasks import DetectionModel, load_checkpoint, parse_model

    try:
        model, _ = load_checkpoint(str(path))
    except Exception as error:  # a damaged pickle can raise anything
        reason = first_line(error).removeprefix("ERROR").strip()
        raise LatError(f"{path} is not an Ultralytics checkpoint: {reason}") from None
    if model.task != "detect" or not isinstance(model, DetectionModel):
        raise LatError(f"{path} is a model for the task `{model.task}`. Choose detection weights.")
    # The file holds the network itself. Its weights are checked against the architecture that it describes.
    if not model.is_fused():
        description: Any = copy.deepcopy(model.yaml)
        with torch.device("meta"):
            layers, _ = parse_model(description, description.get("channels", 3), verbose=False)
        check_fit(nn.ModuleDict({"model": layers}), model.state_dict(), path)
    return model
