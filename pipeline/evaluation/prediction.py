"""One answer or caption, with what the model attended to."""

from dataclasses import dataclass, field, replace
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
    counted: list[int] | None = None  # the indices of the counted boxes, left to right, if the model can tell them
    likeliest: list[tuple[Any, float]] = field(default_factory=list)  # a few answers, with their probabilities


def predict_one(
    model: nn.Module, task: BaseTask, batch: Batch, question: str | None, regions: Regions, classes: list[str]
) -> Prediction:
    """For a batch of one example."""
    output = model(batch)
    prediction = explain(model, task, batch, [question], task.predict(output), [regions], classes)[0]
    return replace(prediction, likeliest=task.likeliest(output))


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
        counted = _counted(model, on_regions[0], answer, boxes) if on_regions else None
        predictions.append(
            Prediction(question, answer, words, on_words, found.size, boxes, labels, on_regions, counted=counted)
        )
    return predictions


def _counted(model: nn.Module, gates: list[float], answer: Any, boxes: list[list[float]]) -> list[int] | None:
    """Some models' region weights are gates, which say what was counted. The others' are attention.

    Such a model sets `counts_regions`: to `open` if it counts its open gates, or to `best` if its answer is a number
    of its best regions.
    """
    rule = getattr(getattr(model, "model", model), "counts_regions", None)  # learned words wrap the model
    if rule is None:
        return None
    count = answer if rule == "best" else sum(gate > 0.5 for gate in gates)
    best_first = sorted(range(len(gates)), key=lambda index: -gates[index])
    return sorted(best_first[:count], key=lambda index: boxes[index][0] + boxes[index][2])


def answer_text(prediction: Prediction) -> str:
    """The answer, with the class that was counted: `3 (cup)`."""
    return f"{prediction.answer} ({prediction.counted_class})" if prediction.counted_class else str(prediction.answer)
