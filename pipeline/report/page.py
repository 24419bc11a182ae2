"""The self-contained HTML report."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment

from ..io.files import read_json
from ..io.images import DECODE_ERRORS, decode_image
from ..predicting.strengths import strengths
from ..store.tables import read_images
from .scores import Scores
from .tables import score_grid

TEMPLATE = Path(__file__).with_name("page.html")
THUMBNAIL = 420


def report_page(scores: Scores, results: Path, tables: Path) -> str:
    folder, sections = read_images(tables)[0], []
    pictures: dict[str, int] = {}
    for comparison in scores.comparisons:
        title, grid = comparison.title, score_grid(comparison)
        models = {name: _model(results / name) for name in dict.fromkeys(row.name for row in comparison.rows)}
        for example in (example for model in models.values() for example in model["gallery"]):
            pictures.setdefault(example["image"], len(pictures))
        sections.append({"title": title, "grid": grid, "models": models})
    thumbnails = {number: data for name, number in pictures.items() if (data := _thumbnail(folder / name))}
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["strengths"] = strengths
    template = environment.from_string(TEMPLATE.read_text(encoding="utf-8"))
    return template.render(scores=scores, sections=sections, pictures=pictures, thumbnails=thumbnails, zip=zip)


def _model(folder: Path) -> dict[str, Any]:
    curves, plots = {}, folder / "curves/plots/metrics"
    for path in sorted(plots.rglob("*.tsv"), key=lambda path: (path.stem != "loss", path)):
        epochs, values = np.loadtxt(path, skiprows=1, ndmin=2).T
        points = np.transpose([_spread(epochs), 100 - _spread(values)]).round(1).tolist()
        name = path.relative_to(plots).with_suffix("").as_posix()
        curves[name] = {"points": points, "low": values.min(), "high": values.max(), "epochs": len(epochs)}
    return read_json(folder / "predictions/details.json") | {"curves": curves}


def _spread(values: np.ndarray) -> np.ndarray:
    """Scales the values to the range 0 to 100."""
    return 100 * (values - values.min()) / span if (span := np.ptp(values)) else np.full_like(values, 50)


def _thumbnail(path: Path) -> str | None:
    """A base64 JPEG, or None if there is no image file, as with imported features."""
    try:
        image = decode_image(path.read_bytes())
    except DECODE_ERRORS:
        return None
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(data := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(data.getvalue()).decode()
