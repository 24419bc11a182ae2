"""A checkpoint, with the detector and the word vectors that it was trained with."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..config.params import nearest_params, parse_entry
from ..detectors.base import DetectorSettings
from ..evaluation.prediction import Prediction, explain
from ..evaluation.scoring import load_as_evaluated
from ..extraction.extractor import Extractor, Recipe
from ..io.images import DECODE_ERRORS, decode_image
from ..runtime.device import best_device
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from ..store.regions import COLUMNS, RegionStore
from ..training.batches import Batcher
from ..words.base import WordEncoder
from ..words.counting_questions import DetectorClasses, asks_how_many, counted_phrase
from ..words.text import MAX_WORDS, has_allowed_length, tokenize

Picture = str | int | Path | Image.Image  # with a store, it is an image's name or id

# Their region weights say which regions they counted. Other models' weights are attention.
MODELS_WITH_GATES = ("models/count_sum.py", "models/count_detect.py")


class UnreadableImage(LatError):
    pass


class NoSuchClass(LatError):
    """The question asks to count something that the detector can't find."""


class Predictor:
    def __init__(self, path: Path, store: Path | None = None, trust: bool = False, guess: bool = False) -> None:
        """With `guess`, a counting model gives a number for any question, as it does in evaluation."""
        self.checkpoint = load_as_evaluated(path / "checkpoint" if (path / "checkpoint").is_dir() else path)
        self.trust, self.guess, self.device = trust, guess, best_device()
        self.classes = DetectorClasses(self.checkpoint.config["regions"]["classes"])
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
        if self.task.has_question != (question is not None):
            does, verb = ("answers questions", "ask") if self.task.has_question else ("writes captions", "caption")
            raise LatError(f"{self.checkpoint.path} {does}. Use `{verb}`.")
        if question is not None and not has_allowed_length(question):
            raise LatError(f"A question must have 1 to {MAX_WORDS} words.")
        if question is not None and self._counts and not self.guess:
            self._check_counting_question(question)

    @property
    def _counts(self) -> bool:
        return self.task.rows_from == "counting"

    def _check_counting_question(self, question: str) -> None:
        if "many" not in self.checkpoint.vocabulary and not asks_how_many(question):
            return  # it was trained in another language, whose questions we can't read
        if not (phrase := counted_phrase(question)):
            raise LatError(f'{self.checkpoint.path} can only count. Ask it a question like "How many cups are there?"')
        if self.classes.has_names and not self.classes.asked_in(question):
            raise NoSuchClass(f'The detector has no class for "{" ".join(phrase)}", so any count would be a guess.')

    def _counted_class(self, prediction: Prediction) -> str | None:
        """The class that the question names, unless the model's gates show that it counted others."""
        asked = self.classes.asked_in(prediction.question or "")
        if asked and prediction.region_weights and self.checkpoint.settings.source in MODELS_WITH_GATES:
            gates = zip(prediction.labels, prediction.region_weights[0], strict=True)
            return ", ".join(dict.fromkeys(label for label, gate in gates if gate > 0.5)) or asked
        return asked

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
        prediction = explain(self.model, self.task, batch, [question], answers, [regions], classes)[0]
        return replace(prediction, counted_class=self._counted_class(prediction)) if self._counts else prediction

    @property
    def detector_identity(self) -> list[Any]:
        """The detector's settings and weights. Checkpoints for which these are equal get the same regions."""
        return [self.checkpoint.config["regions"][key] for key in ("settings", "weights_sha256")]

    @cached_property
    def _extractor(self) -> Extractor:
        values, weights = self.detector_identity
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
        """It is loaded only when a question has a word that the checkpoint lacks."""
        provenance = self.checkpoint.config["words"]
        settings = parse_entry("embeddings", "of the checkpoint", provenance["settings"])
        weights = settings.fetch()
        self._require_same("word", weights.sha256, provenance["weights_sha256"])
        return settings.load(weights, self.device)

    def _encode(self, words: list[str]) -> np.ndarray:
        """A known word is encoded too, because the GloVe reader refuses a file that has none of the words asked for."""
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
