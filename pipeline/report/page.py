"""The self-contained HTML report. Its templates, style and script are in `templates/`."""

import base64
import io
from collections import defaultdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..evaluation.comparison import Comparison
from ..io.files import read_json
from ..io.images import DECODE_ERRORS, decode_image
from ..predicting.strengths import strengths
from ..store.tables import read_images
from .attention import panels
from .cells import directions_text
from .curves import read_charts
from .scores import Scores
from .summary import summarise
from .tables import findings, grids

TEMPLATES = Path(__file__).with_name("templates")
THUMBNAIL = 420


def report_page(scores: Scores, results: Path, tables: Path) -> str:
    sections = [_section(comparison, results) for comparison in scores.comparisons]
    images = dict.fromkeys(image for section in sections for _, image, _ in section["examples"])
    pictures = {image: number for number, image in enumerate(images)}
    folder = read_images(tables)[0]
    thumbnails = {number: data for image, number in pictures.items() if (data := _thumbnail(folder / image))}
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.globals |= {"panels": panels, "strengths": strengths}
    template = environment.get_template("page.html")
    return template.render(scores=scores, sections=sections, pictures=pictures, thumbnails=thumbnails)


def _section(comparison: Comparison, results: Path) -> dict[str, Any]:
    models = {row.name: read_json(results / row.name / "predictions/details.json") for row in comparison.rows}
    examples: dict[tuple[int, str, str | None], dict[str, Any]] = defaultdict(dict)
    for model, details in models.items():
        for place, example in enumerate(details["gallery"]):
            examples[place, example["image"], example["question"]][model] = example
    return {
        "title": comparison.title,
        "summary": summarise(comparison),
        "directions": directions_text(comparison.main_scores),
        "grids": grids(comparison),
        "findings": findings(comparison),
        "charts": read_charts(results, list(models)),
        "models": models,
        "examples": examples,
    }


def _thumbnail(path: Path) -> str | None:
    """A base64 JPEG, or None if there is no image file, as with imported features."""
    try:
        image = decode_image(path.read_bytes())
    except DECODE_ERRORS:
        return None
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(data := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(data.getvalue()).decode()
