"""The keypoint-triplet CenterNet that the LAT paper cites, from the authors' checkpoint."""

import torch
from PIL import Image
from pydantic import Field
from torch import Tensor

from ..io.downloads import fetch_file
from ..io.images import channels_first
from ..io.state_dicts import load_exactly, read_state_dict
from ..tuning.convolutions import tune
from .base import Detections, Detector, Files, ScoredSettings, Size
from .networks.centernet import CenterNetwork
from .networks.centernet_decoding import decode

# Blue, green, red.
MEAN, STD = (0.40789654, 0.44719302, 0.47026115), (0.28863828, 0.27408164, 0.27809835)


class Settings(ScoredSettings):
    mirror: bool = True
    max_side: int = Field(1023, ge=32)

    def fetch(self) -> Files:
        return {"weights": fetch_file(self.weights, "weights")}

    def load(self, files: Files, device: torch.device, dtype: torch.dtype) -> Detector:
        return CenterNet(self, files, device, dtype)


class CenterNet(Detector):
    def __init__(self, settings: Settings, files: Files, device: torch.device, dtype: torch.dtype) -> None:
        from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights as Coco

        self.settings = settings
        self.classes = [name for name in Coco.COCO_V1.meta["categories"][1:] if name != "N/A"]
        tensors = read_state_dict(files["weights"].path)
        with torch.device("meta"):  # initialising 210 million weights would take longer than loading them
            self.model = CenterNetwork(stacks=2 if any(key.startswith("kps.1.") for key in tensors) else 1)
        load_exactly(self.model, tensors, files["weights"].path)
        del tensors
        self.model.eval().to(device)
        self.mean, self.std = (255 * torch.tensor(each, device=device)[:, None, None] for each in (MEAN, STD))
        # In half precision, neighbouring cells would tie for a peak.
        probe = torch.zeros(1, 3, 127, 127, device=device)
        tune(self.model, lambda: self.model(probe), dtype, exact=self.model.output_layers())

    def prepare(self, image: Image.Image, name: str) -> Tensor:
        """Centres the image, unscaled, on a black canvas whose sides the hourglass can halve seven times."""
        size = self._working_size(image.size)
        frame = Image.new("RGB", (size[0] | 127, size[1] | 127))
        corner = (frame.width // 2 - size[0] // 2, frame.height // 2 - size[1] // 2)
        frame.paste(image.resize(size, Image.Resampling.BILINEAR), corner)
        return torch.from_numpy(channels_first(frame)).flip(0)

    def detect(self, inputs: Tensor, sizes: list[Size]) -> list[Detections]:
        pixels = (inputs - self.mean) / self.std
        if self.settings.mirror:
            pixels = torch.cat([pixels, pixels.flip(3)])
        maps = self.model(pixels)
        self.settings.check_finite(*(each.heat for each in maps))
        found, padded = [], (inputs.shape[3], inputs.shape[2])
        for index, size in enumerate(sizes):
            working = self._working_size(size)
            each = decode(maps, range(index, len(pixels), len(inputs)), padded, working, self.settings.floor)
            each.boxes.mul_(each.boxes.new_tensor([size[0] / working[0], size[1] / working[1]] * 2))
            found.append(self.settings.select(each, size))
        return found

    def _working_size(self, size: Size) -> Size:
        """Shrinks large images. The authors never do, but a camera's photograph would need tens of gigabytes."""
        scale = min(1, self.settings.max_side / max(size))
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
