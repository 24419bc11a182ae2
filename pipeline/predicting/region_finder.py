"""The regions of one picture at a time, as extraction would have stored them."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from ...models.batch import Batch
from ..detectors.base import DetectorSettings
from ..extraction.combining import Features, merge
from ..extraction.extractor import Extractor, Recipe
from ..store.image_regions import Regions
from ..store.regions import COLUMNS
from ..training.batches import Batcher
from .pictures import Picture, image_bytes, picture_name, reading


class RegionFinder:
    def __init__(self, settings: Features, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.recipes = [Recipe.fetch(detector) for detector in detectors_of(settings)]

    @property
    def weights_sha256(self) -> Any:
        """As a store's provenance has them."""
        hashes = [recipe.describe()["weights_sha256"] for recipe in self.recipes]
        return hashes[0] if isinstance(self.settings, DetectorSettings) else hashes

    @cached_property
    def extractors(self) -> list[Extractor]:
        return [Extractor(recipe, self.device) for recipe in self.recipes]

    def __call__(self, image: Picture) -> Regions:
        data, parts = image_bytes(image), []
        for extractor in self.extractors:
            with reading(image):
                prepared = extractor.prepare(data, picture_name(image))
            parts += extractor([prepared])
        if isinstance(self.settings, DetectorSettings):
            return parts[0]
        return merge(parts, [len(each.detector.classes) for each in self.extractors])


def detectors_of(settings: Features) -> list[DetectorSettings]:
    return [settings] if isinstance(settings, DetectorSettings) else settings.detectors


def batch_of_one(
    batcher: Batcher, regions: Regions, tokens: np.ndarray, mask: np.ndarray, phrases: np.ndarray | None = None
) -> Batch:
    columns = {
        name: _one_padded(values)
        for name, (field, _) in COLUMNS.items()
        if (values := getattr(regions, field)) is not None
    }
    return batcher.batch(columns, np.array([len(regions.boxes)]), np.array([regions.size]), tokens, mask, phrases)


def _one_padded(values: np.ndarray) -> np.ndarray:
    return np.array(values if len(values) else np.zeros((1, *values.shape[1:]), values.dtype))[None]
