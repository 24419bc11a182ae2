"""One answer for the page, with its figure."""

import base64
import io
import threading
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from PIL import Image

from ..evaluation.prediction import answer_text
from ..io.images import decode_image
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from .figure import draw_figure
from .pictures import UnreadableImage, reading
from .served_models import ServedModel


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes

    def decode(self) -> Image.Image:
        if not self.data:
            raise UnreadableImage(f"{self.name} is empty.")
        with reading(self.name):
            return decode_image(self.data)


class Asker:
    """Answers for several models. Those with the same detector share it, and the last photograph's regions."""

    def __init__(self, models: list[ServedModel]) -> None:
        self.models = models
        self._lock = threading.Lock()  # neither the networks nor Matplotlib may be used by two threads at once
        self._last_photograph, self._regions = b"", dict[str, Regions]()

    def __call__(self, upload: Upload, model_name: str, question: str) -> dict[str, Any]:
        model = next((each for each in self.models if each.name == model_name), None)
        if model is None:
            raise LatError(f"No model is called {model_name}. Reload the page.")
        asked = question if model.takes_question else None
        model.check_question(asked)
        photograph = upload.decode()
        with self._lock:
            prediction = model.predict(self._regions_for(model, upload, photograph), asked)
            draw_figure(prediction, photograph).savefig(figure := io.BytesIO(), format="png", bbox_inches="tight")
        return {
            "answer": answer_text(prediction),
            "likeliest": prediction.likeliest,
            "figure": data_url(figure.getvalue(), "png"),
            "file_name": f"{PurePath(upload.name).stem}-{model.name}.png".replace("/", "-"),
        }

    def _regions_for(self, model: ServedModel, upload: Upload, photograph: Image.Image) -> Regions:
        if upload.data != self._last_photograph:
            self._last_photograph, self._regions = upload.data, {}
        extracting = next(each for each in self.models if each.detector_identity == model.detector_identity)
        if extracting.name not in self._regions:
            self._regions[extracting.name] = extracting.regions(photograph)
        return self._regions[extracting.name]


def data_url(data: bytes, image_format: str) -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(data).decode()}"
