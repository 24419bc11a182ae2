"""Boxes with numbers that can be read, however crowded the boxes are."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

COLOURS = ("#ffb000", "#4fd1ff", "#ff8ad8", "#8cf26b", "#ffffff", "#c9a8ff")  # black text can be read on each
BADGE_RADIUS = 0.019  # as a fraction of the picture's width
POINTS_PER_INCH = 72


def draw_numbered_boxes(axes: Axes, size: tuple[int, int], groups: list[np.ndarray], inches: float) -> None:
    """Each group of (boxes, 4) pixel corners has its own colour and numbers. The picture is `inches` wide."""
    radius = BADGE_RADIUS * size[0]
    boxes = np.concatenate(groups)
    badges = iter(place_badges(boxes, size, radius))
    font = 1.25 * BADGE_RADIUS * inches * POINTS_PER_INCH
    for group_index, group in enumerate(groups):
        colour = COLOURS[group_index % len(COLOURS)]
        for number, (x1, y1, x2, y2) in enumerate(group, 1):
            x, y = next(badges)
            axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour, linewidth=1.2))
            axes.plot([x, np.clip(x, x1, x2)], [y, np.clip(y, y1, y2)], color=colour, linewidth=0.8)
            axes.add_patch(Circle((x, y), radius, facecolor=colour, edgecolor="black", linewidth=0.4, zorder=4))
            axes.text(x, y, str(number), fontsize=font, ha="center", va="center_baseline", zorder=5)


def place_badges(boxes: np.ndarray, size: tuple[int, int], radius: float) -> np.ndarray:
    """(boxes, 2) centres. Each is as near to the top of its box as it can be without touching another badge.

    A badge also avoids the boxes that are small enough for it to hide.
    """
    xs, ys = (np.arange(radius, max(side - radius, radius + 1e-3), radius / 3) for side in size)
    places = np.stack(np.meshgrid(xs, ys), axis=2).reshape(-1, 2)
    hides_a_box = np.zeros(len(places), bool)
    for box in boxes:
        if min(box[2:] - box[:2]) < 6 * radius:
            hides_a_box |= np.linalg.norm(places - places.clip(box[:2], box[2:]), axis=1) < 0.9 * radius
    costs = 4 * radius * hides_a_box.astype(float)
    centres = []
    for x1, y1, x2, _ in boxes:
        distances = np.linalg.norm(places - [(x1 + x2) / 2, y1 - radius], axis=1)
        centres.append(places[np.argmin(distances + costs)])
        costs[np.linalg.norm(places - centres[-1], axis=1) < 2.05 * radius] += sum(size)
    return np.reshape(centres, (-1, 2))
