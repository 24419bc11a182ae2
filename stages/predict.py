"""What `lat ask` and `lat caption` print and draw."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..pipeline.predicting.pictures import UnreadableImage
from ..pipeline.predicting.predictor import Predictor
from ..pipeline.runtime.console import say
from ..pipeline.runtime.errors import LatError
from .images import figure_paths, image_paths


def predict(
    checkpoint: Path,
    image: Path,
    question: str | None,
    figure: Path | None,
    store: Path | None,
    trust: bool,
    as_json: bool,
    guess: bool = False,
) -> None:
    """In a folder, an unreadable image is reported at the end, and the others are still answered."""
    predictor, many = Predictor(checkpoint, store, trust, guess), image.is_dir()
    predictor.check_question(question)
    paths = image_paths(image)
    figures = figure_paths(image, paths, figure)

    records: list[dict[str, Any]] = []
    failures, named_classes = [], set()
    for name, path in paths.items():
        try:
            prediction = predictor.predict(predictor.regions(name if store else path), question)
            if figures:
                predictor.draw(prediction, path, figures[name])
        except UnreadableImage as error:
            failures.append(str(error))
            continue
        records.append({"image": name} | asdict(prediction) | ({} if question else {"caption": prediction.answer}))
        if not as_json:
            print(f"{name}\t" * many + str(prediction.answer), flush=True)
            if prediction.counted_class and prediction.counted_class not in named_classes:
                say(f"Counted the detector's class: {prediction.counted_class}")
                named_classes.add(prediction.counted_class)
    if as_json and (many or records):
        print(json.dumps(records if many else records[0]))
    if failures:
        raise LatError("\n".join(failures))
