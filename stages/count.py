"""What `lat count` prints and draws."""

import csv
import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..pipeline.predicting.counter import Count, Counter, check_things
from ..pipeline.predicting.pictures import UnreadableImage, open_picture
from ..pipeline.report.markup import csv_cell
from ..pipeline.runtime.errors import LatError
from .images import figure_paths, image_paths


def count(
    image: Path, things: list[str], figure: Path | None, as_json: bool, as_csv: bool, weights: str | None
) -> None:
    """In a folder, an unreadable image is reported at the end, and the others are still counted."""
    if as_json and as_csv:
        raise LatError("Choose --json or --csv.")
    if not image.exists():
        raise LatError(f"{image} does not exist.")
    check_things(things)
    paths = image_paths(image)
    figures = figure_paths(image, paths, figure)
    counter, table = Counter(weights), csv.writer(sys.stdout, lineterminator="\n")
    if as_csv:
        table.writerow(["image", "thing", "answer"])

    records: list[dict[str, Any]] = []
    failures = []
    for name, path in paths.items():
        try:
            counts = [replace(each, image=name) for each in counter.count(path, things)]
        except UnreadableImage as error:
            failures.append(str(error))
            continue
        if figures:
            _draw(counts, path, figures[name])
        if as_json:
            records += map(asdict, counts)
        elif as_csv:
            table.writerows([csv_cell(name), csv_cell(each.thing), each.answer] for each in counts)
        else:
            _print(counts, with_image=image.is_dir())
    if as_json and (image.is_dir() or records):
        print(json.dumps(records if image.is_dir() or len(things) > 1 else records[0]))
    if failures:
        raise LatError("\n".join(failures))


def _print(counts: list[Count], with_image: bool) -> None:
    """The image and the thing are named only where there are several."""
    for each in counts:
        names = [each.image] * with_image + [each.thing] * (len(counts) > 1)
        print(*names, each.answer, sep="\t", flush=True)


def _draw(counts: list[Count], photograph: Path, out: Path) -> None:
    from ..pipeline.predicting.figure import draw_counts, save_figure

    save_figure(draw_counts({each.thing: each.boxes for each in counts}, open_picture(photograph)), out)
