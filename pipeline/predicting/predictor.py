"""A checkpoint, with the detector and the word vectors that it was trained with."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..config.params import parse_entry
from ..config.project import nearest_params
from ..detectors.base import DetectorSettings
from ..evaluation.prediction import Prediction, explain
from ..extraction.extractor import Extractor, Recipe
from ..io.images import DECODE_ERRORS, decode_image
from ..runtime.device import best_device
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from ..store.regions import COLUMNS, RegionStore
from ..training.batches import Batcher
from ..training.checkpoint import load_checkpoint
from ..words.base import WordEncoder
from ..words.text import MAX_WORDS, has_fit_length, tokenize

Picture = str | int | Path | Image.Image  # a name or an id, with a store


class UnreadableImage(LatError):
    pass


class Predictor:
    def __init__(self, path: Path, store: Path | None = None, trust: bool = False) -> None:
        self.checkpoint = load_checkpoint(path / "checkpoint" if (path / "checkpoint").is_dir() else path)
        self.trust, self.device = trust, best_device()
        self.model, self.task = self.checkpoint.model.to(self.device), self.checkpoint.settings.make_task()
        self.task.outputs = self.checkpoint.outputs
        self.batcher = Batcher(self.checkpoint.vocabulary, self.checkpoint.vectors, self.device)
        self.store = RegionStore(store) if store else None
        if self.store is not None:
            self.checkpoint.check_store("regions", self.store)

    def ask(self, image: Picture, question: str) -> Prediction:
        self.check_question(question)
        return self.predict(self.regions(image), question)

    def caption(self, image: Picture) -> Prediction:
        self.check_question(None)
        return self.predict(self.regions(image), None)

    def check_question(self, question: str | None) -> None:
        if self.task.asks != (question is not None):
            does, verb = ("answers questions", "ask") if self.task.asks else ("writes captions", "caption")
            raise LatError(f"{self.checkpoint.path} {does}. Use `{verb}`.")
        if question is not None and not has_fit_length(question):
            raise LatError(f"A question must have 1 to {MAX_WORDS} words.")

    def regions(self, image: Picture) -> Regions:
        if self.store is not None and not isinstance(image, Image.Image):
            return self.store[Path(str(image)).as_posix()]
        data, name = image_bytes(image), "the image" if isinstance(image, Image.Image) else str(image)
        extractor = self._extractor
        with _reading(name):
            prepared = extractor.prepare(data, name)
        return extractor([prepared])[0]

    def draw(self, prediction: Prediction, image: Picture, path: str | Path) -> None:
        """Saves the prediction's figure."""
        from .figure import save_figure

        save_figure(prediction, open_picture(image), path)

    @torch.inference_mode()
    def predict(self, regions: Regions, question: str | None) -> Prediction:
        if question is None:
            tokens, mask = self.batcher.output_words(self.task.outputs)
        else:
            tokens = self.batcher.ids(tokenize(question), self._encode)[None]
            mask = np.ones_like(tokens, bool)
        columns = {
            name: _one_padded(values)
            for name, (field, _) in COLUMNS.items()
            if (values := getattr(regions, field)) is not None
        }
        batch = self.batcher.batch(columns, np.array([len(regions.boxes)]), np.array([regions.size]), tokens, mask)
        answers, classes = self.task.predict(self.model(batch)), self.checkpoint.config["regions"]["classes"]
        return explain(self.model, self.task, batch, [question], answers, [regions], classes)[0]

    @property
    def detector_facts(self) -> list[Any]:
        """Equal for checkpoints that see the same regions."""
        return [self.checkpoint.config["regions"][key] for key in ("settings", "weights_sha256")]

    @cached_property
    def _extractor(self) -> Extractor:
        values, weights = self.detector_facts
        settings = parse_entry("detectors", "of the checkpoint", values)
        if not isinstance(settings, DetectorSettings):
            raise LatError(
                f"{self.checkpoint.path} was trained on imported features, so it needs their store: --store."
            )
        if (config := values.get("config")) and not self.trust:
            known = [each.get("config") for each in nearest_params()["detectors"].values()]
            if config not in known:
                raise LatError(
                    f"{self.checkpoint.path} names the config {config}, which can run code. If you trust it: --trust."
                )
        recipe = Recipe.fetch(settings)
        self._require_same("detector", recipe.describe()["weights_sha256"], weights)
        return Extractor(recipe, self.device)

    @cached_property
    def _encoder(self) -> WordEncoder:
        """Loaded only when a word is new."""
        provenance = self.checkpoint.config["words"]
        settings = parse_entry("embeddings", "of the checkpoint", provenance["settings"])
        weights = settings.fetch()
        self._require_same("word", weights.sha256, provenance["weights_sha256"])
        return settings.load(weights, self.device)

    def _encode(self, words: list[str]) -> np.ndarray:
        """With a word that it knows, because a file that has none of the words asked for is taken for a wrong one."""
        known = self.checkpoint.vocabulary[int(self.checkpoint.vectors["Q"].any(1).int().argmax())]
        return self._encoder.encode([*words, known])[:-1]

    def _require_same(self, kind: str, now: object, then: object) -> None:
        if now != then:
            raise LatError(
                f"The {kind} weights that {self.checkpoint.path} names are not those that it was trained with."
            )


def image_bytes(image: Picture) -> bytes:
    if not isinstance(image, Image.Image):
        if not (path := Path(str(image))).is_file():
            raise UnreadableImage(f"{path} is not a file.")
        return path.read_bytes()
    image.save(data := io.BytesIO(), "TIFF" if image.mode == "CMYK" else "PNG", exif=image.getexif(), compress_level=0)
    return data.getvalue()


def open_picture(image: Picture) -> Image.Image:
    with _reading(image):
        return decode_image(image_bytes(image))


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except DECODE_ERRORS as error:
        raise UnreadableImage(f"{name} can't be read: {error}.") from None


def _one_padded(values: np.ndarray) -> np.ndarray:
    return np.array(values if len(values) else np.zeros((1, *values.shape[1:]), values.dtype))[None]
