"""A checkpoint, with the detector and the word vectors that it was trained with."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..config.params import nearest_params, parse_entry
from ..evaluation.prediction import Prediction, predict_one
from ..evaluation.scoring import load_as_evaluated
from ..extraction.combining import Features
from ..runtime.device import best_device
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from ..store.regions import RegionStore
from ..training.batches import Batcher
from ..training.checkpoint import Checkpoint
from ..training.finding import find_checkpoint
from ..training.settings import parse_model
from ..words.counting_questions import DetectorClasses, asks_how_many, counted_phrase
from ..words.phrases import question_phrases
from ..words.text import MAX_WORDS, has_allowed_length, tokenize
from .pictures import Picture, Pixels, open_picture
from .region_finder import RegionFinder, batch_of_one, detectors_of


class NoSuchClass(LatError):
    """The question asks to count something that the detector can't find."""


class Predictor:
    def __init__(
        self, path: Path, store: Path | None = None, trust: bool = False, guess: bool = False, beam: int | None = None
    ) -> None:
        """With `guess`, a counting model gives a number for any question, as it does in evaluation."""
        self.checkpoint = load_as_evaluated(find_checkpoint(path))
        if beam is not None:
            self.checkpoint = _with_beam(self.checkpoint, beam)
        self.trust, self.guess, self.device = trust, guess, best_device()
        self.classes = DetectorClasses(self.checkpoint.config["regions"]["classes"])
        self.model, self.task = self.checkpoint.model.to(self.device), self.checkpoint.settings.make_task()
        self.task.outputs = self.checkpoint.outputs
        self.batcher = Batcher(self.checkpoint.vocabulary, self.checkpoint.vectors, self.device)
        self._phrase_vectors: dict[str, np.ndarray] = {}
        self.store = RegionStore(store) if store else None
        if self.store is not None:
            self.checkpoint.check_store("regions", self.store)

    def ask(self, image: Picture, question: str) -> Prediction:
        self.check_question(question)
        return self.predict(self.regions(image), question)

    def caption(self, image: Picture) -> Prediction:
        self.check_question(None)
        return self.predict(self.regions(image), None)

    def check_kind(self, has_question: bool) -> None:
        if self.task.has_question != has_question:
            does, verb = ("answers questions", "ask") if self.task.has_question else ("writes captions", "caption")
            raise LatError(f"{self.checkpoint.path} {does}. Use `{verb}`.")

    def check_question(self, question: str | None) -> None:
        self.check_kind(has_question=question is not None)
        if question is not None and not has_allowed_length(question):
            raise LatError(f"A question must have 1 to {MAX_WORDS} words.")
        if question is not None and self._counts and not self.guess:
            self._check_counting_question(question)

    @property
    def _counts(self) -> bool:
        return self.task.rows_from == "counting"

    @property
    def counts_any_text(self) -> bool:
        return getattr(self.model, "needs_open_boxes", False)

    def _check_counting_question(self, question: str) -> None:
        if "many" not in self.checkpoint.vocabulary and not asks_how_many(question):
            return  # it was trained in another language, whose questions we can't read
        if not (phrase := counted_phrase(question)):
            raise LatError(f'{self.checkpoint.path} can only count. Ask it a question like "How many cups are there?"')
        if self.classes.has_names and not self.counts_any_text and not self.classes.asked_in(question):
            raise NoSuchClass(f'The detector has no class for "{" ".join(phrase)}", so any count would be a guess.')

    def _counted_class(self, prediction: Prediction) -> str | None:
        """The class that the question names, unless the model's gates show that it counted others."""
        question = prediction.question or ""
        if self.counts_any_text:
            return question_phrases(question)[-1] if counted_phrase(question) else None
        asked = self.classes.asked_in(question)
        if asked and prediction.counted:
            return ", ".join(dict.fromkeys(prediction.labels[index] for index in prediction.counted))
        return asked

    def regions(self, image: Picture) -> Regions:
        if self.store is not None and not isinstance(image, Pixels):
            return self.store[Path(str(image)).as_posix()]
        return self.region_finder(image)

    def draw(self, prediction: Prediction, image: Picture, path: str | Path) -> None:
        """Saves the prediction's figure."""
        from .figure import draw_figure, save_figure

        save_figure(draw_figure(prediction, open_picture(image)), path)

    @torch.inference_mode()
    def predict(self, regions: Regions, question: str | None) -> Prediction:
        if question is None:
            tokens, mask = self.batcher.output_words(self.task.outputs)
        else:
            tokens = self.batcher.ids(tokenize(question), self.encode_words)[None]
            mask = np.ones_like(tokens, bool)
        batch = batch_of_one(self.batcher, regions, tokens, mask, self._phrases(question))
        classes = self.checkpoint.config["regions"]["classes"]
        prediction = predict_one(self.model, self.task, batch, question, regions, classes)
        return replace(prediction, counted_class=self._counted_class(prediction)) if self._counts else prediction

    @property
    def detector_identity(self) -> list[Any]:
        """The detector's settings and weights. Checkpoints for which these are equal get the same regions."""
        return [self.checkpoint.config["regions"][key] for key in ("settings", "weights_sha256")]

    @cached_property
    def region_finder(self) -> RegionFinder:
        values, weights = self.detector_identity
        settings = parse_entry("detectors", "of the checkpoint", values)
        if not isinstance(settings, Features):
            raise LatError(
                f"{self.checkpoint.path} was trained on imported features, so it needs their store: --store."
            )
        for detector in detectors_of(settings):
            self._require_trusted(getattr(detector, "config", None))
        finder = RegionFinder(settings, self.device)
        self._require_same("detector", finder.weights_sha256, weights)
        return finder

    def _require_trusted(self, config: str | None) -> None:
        if not config or self.trust:
            return
        if config not in [each.get("config") for each in nearest_params()["detectors"].values()]:
            raise LatError(
                f"{self.checkpoint.path} names the config {config}, which can run code. If you trust it: --trust."
            )

    def _phrases(self, question: str | None) -> np.ndarray | None:
        """(1, 4, D), rounded as in the word store. None unless the words are from a text tower."""
        if question is None or not self.word_settings.shared_spaces:
            return None
        if question not in self._phrase_vectors:  # one question is often asked about many images
            self._phrase_vectors = {question: self.encoder.encode_phrases(question_phrases(question))}
        return self._phrase_vectors[question].astype(np.float16)[None]

    @cached_property
    def word_settings(self) -> Any:
        return parse_entry("embeddings", "of the checkpoint", self.checkpoint.config["words"]["settings"])

    @cached_property
    def encoder(self) -> Any:
        """It is loaded only for whole phrases, or when a question has a word that the checkpoint lacks."""
        weights = self.word_settings.fetch()
        self._require_same("word", weights.sha256, self.checkpoint.config["words"]["weights_sha256"])
        return self.word_settings.load(weights, self.device)

    def encode_words(self, words: list[str]) -> np.ndarray:
        """A known word is encoded too, because the GloVe reader refuses a file that has none of the words asked for."""
        known = self.checkpoint.vocabulary[int(self.checkpoint.vectors["Q"].any(1).int().argmax())]
        return self.encoder.encode([*words, known])[:-1]

    def _require_same(self, kind: str, now: object, then: object) -> None:
        if now != then:
            raise LatError(
                f"The {kind} weights that {self.checkpoint.path} names are not those that it was trained with."
            )


def _with_beam(checkpoint: Checkpoint, beam: int) -> Checkpoint:
    if "beam" not in checkpoint.settings.for_prediction():
        raise LatError(f"{checkpoint.path} writes no captions, so it has no beam.")
    settings = parse_model(checkpoint.path.parent.name, checkpoint.settings.model_dump() | {"beam": beam})
    return replace(checkpoint, settings=settings)
