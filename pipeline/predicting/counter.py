"""Counting anything in a photograph with OWL-ViT and the untrained rule of `count_open`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...models.count_open import CountOpen
from ..config.locations import TEMPLATE
from ..config.params import PARAMS, entry, parse_entry, read_params
from ..evaluation.prediction import Prediction, predict_one
from ..io.image_files import list_images
from ..runtime.device import best_device
from ..runtime.errors import LatError
from ..store.image_regions import OPEN_BOX, REGION_KINDS, Regions
from ..training.batches import Batcher
from ..training.settings import read_model
from ..words.phrases import counting_phrases
from ..words.text import MAX_WORDS, has_allowed_length
from ..words.text_tower import TextTower
from .pictures import Picture, picture_name
from .region_finder import RegionFinder, batch_of_one


@dataclass(frozen=True)
class Count:
    image: str
    thing: str
    answer: int
    boxes: list[list[float]]  # one for each that was counted, left to right: x1, y1, x2, y2 in the upright image
    scores: list[float]  # from 0 to 1: how sure the counter is of each box


class Counter:
    def __init__(self, weights: str | None = None) -> None:
        """`weights` is any OWL-ViT or OWLv2 checkpoint. The default is that of `features: owl`."""
        params, device = read_params(TEMPLATE / PARAMS), best_device()
        values = entry(params, "detectors", "owl") | ({"weights": weights} if weights else {})
        self.regions = RegionFinder(parse_entry("detectors", "owl", values), device)
        owl: Any = self.regions.extractors[0].detector
        self.tower = TextTower(owl.model.base_model, self.regions.recipes[0].files["weights"])
        self.classes, width = owl.classes, owl.class_vectors.shape[1]
        kinds = torch.full((len(self.classes),), REGION_KINDS.index(OPEN_BOX))
        # The rule reads whole phrases, and no single words, so one blank word stands for them.
        self.batcher = Batcher([""], {"Q": torch.zeros(1, width), "L": owl.class_vectors, "class_kinds": kinds}, device)
        self.model, self.task = CountOpen.untrained(width).to(device), read_model(params, "count_open").make_task()
        self._phrase_vectors: dict[str, np.ndarray] = {}

    def count(self, image: Picture, things: Sequence[str]) -> list[Count]:
        regions, counts = self.regions(image), []
        for thing in things:
            prediction = self.predict(regions, thing)
            counted, gates = prediction.counted or [], (prediction.region_weights or [[]])[0]
            boxes, scores = [prediction.boxes[index] for index in counted], [gates[index] for index in counted]
            counts.append(Count(picture_name(image), thing, prediction.answer, boxes, scores))
        return counts

    @torch.inference_mode()
    def predict(self, regions: Regions, thing: str) -> Prediction:
        """`thing` is a name such as "red cars", or a whole question that asks how many."""
        if thing not in self._phrase_vectors:
            check_things([thing])
            self._phrase_vectors[thing] = self.tower(counting_phrases(thing)).cpu().numpy()[None]
        tokens, mask = np.zeros((1, 1), int), np.ones((1, 1), bool)
        batch = batch_of_one(self.batcher, regions, tokens, mask, self._phrase_vectors[thing])
        return predict_one(self.model, self.task, batch, thing, regions, self.classes)


def check_things(things: Sequence[str]) -> None:
    if not things:
        raise LatError("Name something to count, such as windows.")
    for thing in things:
        if not has_allowed_length(thing):
            raise LatError(f"What to count must have 1 to {MAX_WORDS} words, unlike {thing!r}.")


def count(image: Picture, things: str | Sequence[str], weights: str | None) -> Count | list[Count]:
    names = [things] if isinstance(things, str) else list(things)
    check_things(names)
    is_folder = isinstance(image, str | Path) and Path(image).is_dir()
    pictures = _images_in(Path(str(image))) if is_folder else [image]
    counts = [each for picture in pictures for each in _loaded_counter(weights).count(picture, names)]
    return counts[0] if isinstance(things, str) and not is_folder else counts


def _images_in(folder: Path) -> list[Picture]:
    return [folder / name for name in list_images(folder)]


@cache
def _loaded_counter(weights: str | None) -> Counter:
    return Counter(weights)
