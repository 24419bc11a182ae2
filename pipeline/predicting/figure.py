"""A prediction drawn on its photograph."""

import math
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from ..evaluation.prediction import Prediction, answer_text
from ..runtime.errors import LatError
from .fonts import fonts_for, is_right_to_left
from .numbered_boxes import COLOURS, draw_numbered_boxes
from .strengths import strengths

FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
COLOUR = "#ffb000"
LONGEST_SIDE, DPI = 1200, 200
DIMMED, LABELLED, MOST_LABELS = 0.5, 0.3, 12  # brightness outside the boxes; least strength for a label
WIDTH, PANEL_WIDTH, PANEL_COLUMNS, LINE = 6.0, 2.2, 4, 0.34  # inches


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise LatError(f"A figure's name must end in one of {', '.join(FORMATS)}, unlike {path}.")


def save_figure(figure: Figure, path: str | Path) -> None:
    check_figure_path(path := Path(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, bbox_inches="tight", pad_inches=0.05)


def draw_counts(boxes_of: dict[str, list[list[float]]], photograph: Image.Image) -> Figure:
    """Numbers the boxes of each thing that was counted, and gives the counts below."""
    figure, axes = _counted_panel(photograph, photograph.size, list(boxes_of.values()))
    keys = [
        Patch(facecolor=colour, edgecolor="black", linewidth=0.4, label=f"{thing}: {len(boxes)}")
        for (thing, boxes), colour in zip(boxes_of.items(), cycle(COLOURS))
    ]
    with fonts_for("".join(boxes_of)):
        legend = axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _counted_panel(
    photograph: Image.Image, size: tuple[int, int], groups: list[list[list[float]]]
) -> tuple[Figure, Axes]:
    """The boxes are in the pixels of an image of that `size`."""
    photograph = photograph.copy()
    photograph.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    inches = WIDTH * min(1, 2 * size[0] / size[1])  # a tall picture is drawn narrower
    figure = Figure((inches, inches * size[1] / size[0]), DPI)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    draw_numbered_boxes(axes, size, [np.reshape(boxes, (-1, 4)) for boxes in groups], inches)
    axes.imshow(photograph, extent=(0, *size, 0))
    axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
    return figure, axes


def draw_figure(prediction: Prediction, photograph: Image.Image) -> Figure:
    with fonts_for("".join([*prediction.words, answer_text(prediction), *prediction.labels])):
        return _draw_prediction(prediction, photograph)


def _draw_prediction(prediction: Prediction, photograph: Image.Image) -> Figure:
    if prediction.counted is not None:
        counted_boxes = [prediction.boxes[index] for index in prediction.counted]
        figure, axes = _counted_panel(photograph, prediction.size, [counted_boxes])
        _question(figure, axes, prediction)
        return figure
    photograph = photograph.copy()
    photograph.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    aspect = min(2.0, photograph.height / photograph.width)
    rows = prediction.region_weights or []
    if prediction.question is not None:
        figure = Figure((WIDTH, WIDTH * aspect), DPI)
        _panel(axes := figure.add_axes((0, 0, 1, 1)), photograph, prediction, rows[0] if rows else None, 9, MOST_LABELS)
        _question(figure, axes, prediction)
        return figure
    panels = [("", None), *zip(prediction.words, rows, strict=False)]
    columns = min(PANEL_COLUMNS, len(panels))
    lines = math.ceil(len(panels) / columns)
    figure = Figure((PANEL_WIDTH * columns, (PANEL_WIDTH * aspect + LINE) * lines + LINE), DPI, layout="constrained")
    figure.suptitle(prediction.answer, fontsize=13, parse_math=False, wrap=True)
    for place, (word, weights) in enumerate(panels, 1):
        _panel(axes := figure.add_subplot(lines, columns, place), photograph, prediction, weights, 7, 1)
        axes.set_title(word, fontsize=12, pad=3, parse_math=False)
    return figure


def _panel(
    axes: Axes, photograph: Image.Image, prediction: Prediction, weights: list[float] | None, font: int, labels: int
) -> None:
    axes.set_axis_off()
    boxes = np.reshape(prediction.boxes, (-1, 4)) * np.tile(np.divide(photograph.size, prediction.size), 2)
    scaled = strengths(weights or [])
    light = np.full(photograph.size[::-1], 1 - (1 - DIMMED) * max(scaled, default=0))
    order = np.argsort(scaled, stable=True)
    for rank, index in enumerate(order[::-1]):
        (x1, y1, x2, y2), strength = boxes[index], scaled[index]
        inside = light[round(y1) : round(y2), round(x1) : round(x2)]
        np.maximum(inside, DIMMED + (1 - DIMMED) * strength, out=inside)
        edge = to_rgba(COLOUR, 0.25 + 0.75 * strength)
        axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=edge, linewidth=0.5 + 2 * strength))
        if weights and strength >= LABELLED and rank < labels:
            text, background = (
                f"{prediction.labels[index]} {weights[index]:.2f}",
                {"fc": COLOUR, "ec": "none", "pad": 1.5},
            )
            # Above the box and from its left, unless it would leave the picture.
            late, high = x1 > 0.8 * photograph.width, y1 < 0.08 * photograph.height
            place: dict[str, Any] = {"xy": (x2 if late else x1, y1), "xytext": (-1 if late else 1, -2 if high else 2)}
            place |= {"ha": "right" if late else "left", "va": "top" if high else "bottom"}
            axes.annotate(
                text,
                **place,
                textcoords="offset points",
                fontsize=font,
                bbox=background,
                parse_math=False,
                zorder=99 - rank,
            )
    axes.imshow((np.asarray(photograph) * light[..., None]).astype(np.uint8), extent=(0, *photograph.size, 0))


def _question(figure: Figure, axes: Axes, prediction: Prediction) -> None:
    """Writes the question under the photograph, with each word shaded by its weight, and then the answer."""
    renderer, x, line = FigureCanvasAgg(figure).get_renderer(), 0.0, 1
    shades = strengths(prediction.word_weights or [0.0] * len(prediction.words))
    from_right, line_width = is_right_to_left(prediction.question or ""), 72 * figure.get_figwidth()
    arrow = "\N{RIGHT-TO-LEFT MARK}\N{LEFTWARDS ARROW}" if from_right else "\N{RIGHTWARDS ARROW}"
    for word, shade in [*zip(prediction.words, shades, strict=True), (f"{arrow} {answer_text(prediction)}", None)]:
        background = {"fc": to_rgba(COLOUR, shade or 0), "ec": "none", "pad": 2}
        style: dict[str, Any] = {
            "fontsize": 13,
            "fontweight": "bold" if shade is None else "normal",
            "bbox": background,
            "parse_math": False,
        }
        text = axes.annotate(word, (0, 0), (0, 0), "axes fraction", "offset points", **style)
        width = text.get_window_extent(renderer).width * 72 / DPI
        if x and x + width > line_width:
            x, line = 0.0, line + 1
        text.set_position((line_width - x - width - 2 if from_right else x + 2, 4 - 72 * LINE * line))
        x += width + 7
