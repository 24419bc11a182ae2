"""Choosing which of an image's regions to draw and to label, so that a small picture stays readable."""

from dataclasses import dataclass
from typing import Any

from ..predicting.strengths import strengths

STRONGEST = 6  # so many regions are drawn, and any others whose gate is open
OPEN_GATE = 0.5
LEAST_STRENGTH = 0.1
MOST_LABELS = 3
FONT_SIZE = 1 / 20  # of the image's longer side
LETTER_WIDTH = 0.6  # of the font size
WHOLE_IMAGE = 0.95  # a cell with this share of the area stands for the whole image

Box = tuple[float, float, float, float]  # x1, y1, x2, y2


@dataclass(frozen=True)
class Mark:
    kind: str  # box, cell or whole
    box: Box
    strength: float


@dataclass(frozen=True)
class Panel:
    """The attention of one answer, or of one word of a caption."""

    marks: list[Mark]
    labels: list[tuple[str, Box]]
    font_size: float
    note: str  # what is left out of the picture


def panels(example: dict[str, Any]) -> list[Panel]:
    """`example` is an item of a model's gallery."""
    return [_panel(example, weights) for weights in example["region_weights"] or []]


def _panel(example: dict[str, Any], weights: list[float]) -> Panel:
    strength, counted = strengths(weights), example["counted"]
    ranked = sorted(range(len(weights)), key=lambda index: -weights[index])
    if counted is None:
        strongest = [index for index in ranked[:STRONGEST] if strength[index] >= LEAST_STRENGTH]
        drawn = [index for index in ranked if index in strongest or weights[index] >= OPEN_GATE]
    else:
        drawn, strength = [index for index in ranked if index in counted], [1.0] * len(weights)
    marks = [Mark(_kind(example, index), example["boxes"][index], strength[index]) for index in drawn]

    font_size, labels = round(FONT_SIZE * max(example["size"]), 1), list[tuple[str, Box]]()
    for index, mark in zip(drawn, marks, strict=True):
        text = {"box": example["labels"][index], "cell": "", "whole": "whole image"}[mark.kind]
        place = _label_place(text, mark.box, font_size, example["size"])
        if text and len(labels) < MOST_LABELS and not any(_overlap(place, other) for _, other in labels):
            labels.append((text, place))

    note = ""
    if len(drawn) < len(weights):
        note = f"{len(drawn)} of {len(weights)} regions drawn"
        note += f", with {sum(weights[index] for index in drawn) / sum(weights):.0%} of the weight" if drawn else ""
    return Panel(marks, labels, font_size, note)


def _kind(example: dict[str, Any], index: int) -> str:
    if index not in example["cells"]:
        return "box"
    (x1, y1, x2, y2), (width, height) = example["boxes"][index], example["size"]
    return "whole" if (x2 - x1) * (y2 - y1) >= WHOLE_IMAGE * width * height else "cell"


def _label_place(text: str, box: Box, font_size: float, size: tuple[int, int]) -> Box:
    """The box's top left corner, or the nearest place at which the text fits in the image."""
    width, height = LETTER_WIDTH * font_size * len(text), 1.2 * font_size
    x, y = max(0, min(box[0], size[0] - width)), max(0, min(box[1], size[1] - height))
    return x, y, x + width, y + height


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
