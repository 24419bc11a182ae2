"""One answer or caption, with what the model attended to."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from ...models.batch import Batch
from ..store.image_regions import Regions
from ..tasks.base import BaseTask
from ..words.text import tokenize

DIGITS = 4


@dataclass(frozen=True)
class Prediction:
    question: str | None
    answer: Any  # a count, an answer or a caption
    words: list[str]  # of the question, or else of the caption
    word_weights: list[float] | None  # None if the model does not attend to words
    size: tuple[int, int]
    boxes: list[list[float]]  # x1, y1, x2, y2 in pixels of the upright image
    labels: list[str]
    region_weights: list[list[float]] | None  # one row, or one per word of a caption; None if it does not attend
    counted_class: str | None = None  # for a count: the detector's class that was counted. None marks a guess


@torch.inference_mode()
def explain(
    model: nn.Module,
    task: BaseTask,
    batch: Batch,
    questions: list[str | None],
    answers: list[Any],
    regions: list[Regions],
    classes: list[str],
) -> list[Prediction]:
    shown = {
        name: weights.double().round(decimals=DIGITS).cpu()
        for name, weights in task.attention(model, batch, answers).items()
    }
    predictions = []
    for index, (question, answer, found) in enumerate(zip(questions, answers, regions, strict=True)):
        words, count = tokenize(question or answer), len(found.boxes)
        on_words = [*shown["words"][index].tolist(), *[0.0] * len(words)][: len(words)] if "words" in shown else None
        on_regions = (
            shown["regions"][index, : 1 if question else len(words), :count].tolist() if "regions" in shown else None
        )
        labels = (
            [classes[label].split(",")[0] for label in found.labels]
            if classes and found.labels is not None
            else [""] * count
        )
        boxes = found.boxes.astype(float).round(1).tolist()
        predictions.append(Prediction(question, answer, words, on_words, found.size, boxes, labels, on_regions))
    return predictions


def answer_text(prediction: Prediction) -> str:
    """The answer, with the class that was counted: `3 (cup)`."""
    return f"{prediction.answer} ({prediction.counted_class})" if prediction.counted_class else str(prediction.answer)
