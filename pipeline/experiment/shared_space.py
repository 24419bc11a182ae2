"""Refusing a model whose features and words can't be compared, before any extraction."""

from typing import Any

from ..runtime.errors import LatError
from ..store.image_regions import OPEN_BOX
from ..training.settings import ModelSettings, model_class
from ..words.base import WordSettings


def check_shared_space(key: str, model: ModelSettings, features: Any, words: WordSettings) -> None:
    """A model class sets `needs_shared_space` if it compares V with text, and `needs_open_boxes` if it counts so."""
    kind = model_class(model.source, "source")
    needs_open_boxes = getattr(kind, "needs_open_boxes", False)
    pair = "owl" if needs_open_boxes else "siglip"
    advice = f"Select `features: {pair}` and `words: {pair}`, or other models in `train`."
    if needs_open_boxes and OPEN_BOX not in getattr(features, "region_kinds", []):
        raise LatError(f"{key} needs boxes that can be scored against any text. {advice}")
    image_spaces = getattr(features, "shared_spaces", [])
    if getattr(kind, "needs_shared_space", False) and not (image_spaces and image_spaces == words.shared_spaces):
        raise LatError(
            f"{key} compares images with text, so `features` and `words` must name the same vision-language model. "
            f"V is from {' and '.join(image_spaces) or 'no such model'}, "
            f"and the words are from {' and '.join(words.shared_spaces) or 'no such model'}. {advice}"
        )
