"""Building the network to train: the model, wrapped with trainable word tables if the words are not pretrained."""

from typing import Any

from torch import Tensor, nn

from ...models.layers.learned_words import LearnedWords
from ..runtime.errors import LatError
from ..store.image_regions import GETTING_LABELS
from ..tasks.base import BaseTask
from ..words.text import label_words
from .settings import ModelSettings


def build_network(
    settings: ModelSettings,
    task: BaseTask,
    feature_width: int,
    word_vectors: Tensor,
    vocabulary: list[str],
    provenance: dict[str, Any],
) -> nn.Module:
    """`word_vectors`, `vocabulary` and `provenance` are the word store's."""
    model = settings.make_model(feature_width, word_vectors.shape[1], task.sizes(len(vocabulary)))
    if getattr(model, "uses_labels", True) and not provenance["classes"]:
        raise LatError(f"{settings.source} needs L, and these regions have no named labels. {GETTING_LABELS}")
    # A model with no parameters, such as `count_detect`, gives no gradient to learn word vectors from.
    if (learned := provenance["settings"].get("learned")) and list(model.parameters()):
        ids = {word: index for index, word in enumerate(vocabulary)}
        labels = [[ids[word] for word in label_words(name)] for name in provenance["classes"]]
        return LearnedWords(model, word_vectors, labels, shared=learned == "shared")
    return model
