"""The models that the page offers, each with a name and what a visitor should know of it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from ..evaluation.prediction import Prediction
from ..io.files import read_json
from ..metrics.scores import numbers
from ..store.image_regions import Regions
from .counter import Counter, check_things
from .predictor import Predictor

# What the page calls each kind of score, in the order shown.
SCORE_NAMES = {
    "accuracy": "accuracy",
    "soft_accuracy": "accuracy",
    "exact_match": "accuracy",
    "rmse": "RMSE",
    "cider": "CIDEr",
}


@dataclass(frozen=True)
class ServedModel:
    name: str
    does: str
    training: str
    scores: str
    takes_question: bool
    detector_identity: Any
    check_question: Callable[[Any], None]
    regions: Callable[[Image.Image], Regions]
    predict: Callable[[Regions, Any], Prediction]
    knows_only_generated_scenes: bool = False

    @property
    def description(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, str | bool)}


def load_models(checkpoints: list[Path], trust: bool) -> list[ServedModel]:
    """Those that take a question come first. With no checkpoint, there is the untrained counter."""
    if not checkpoints:
        return [_untrained_counter()]
    models = [_trained(name, path, trust) for name, path in _short_names(checkpoints).items()]
    return sorted(models, key=lambda model: not model.takes_question)


def _short_names(checkpoints: list[Path]) -> dict[str, Path]:
    """`count_sum` for results/count_sum/checkpoint, with as many parent folders as it takes to tell them apart."""
    folders = {path: Path(os.path.normpath(path.absolute())) for path in checkpoints}
    folders = {path: each.parent if each.name == "checkpoint" else each for path, each in folders.items()}
    common = os.path.commonpath([each.parent for each in folders.values()])
    return {each.relative_to(common).as_posix(): path for path, each in folders.items()}


def _untrained_counter() -> ServedModel:
    counter = Counter()
    return ServedModel(
        name="count_open",
        does='Counts anything that you name, such as "windows", or ask about, as in "How many red cars are there?"',
        training="Not trained: a fixed rule on the boxes of OWL-ViT.",
        scores="",
        takes_question=True,
        detector_identity=None,
        check_question=lambda question: check_things([question]),
        regions=counter.regions,
        predict=counter.predict,
    )


def _trained(name: str, path: Path, trust: bool) -> ServedModel:
    predictor = Predictor(path, trust=trust)
    scores, training = (
        _scores(predictor.checkpoint.path.parent / "metrics.json"),
        predictor.checkpoint.config["training"],
    )
    predictor.checkpoint = replace(predictor.checkpoint, path=Path(name))  # its messages then call it as the page does
    examples = "questions" if predictor.task.has_question else "captioned images"
    return ServedModel(
        name=name,
        does=_what_it_does(predictor),
        training=f"Trained on {training['examples']:,} {examples}." if training.get("examples") else "Not trained.",
        scores=scores,
        takes_question=predictor.task.has_question,
        detector_identity=predictor.detector_identity,
        check_question=predictor.check_question,
        regions=predictor.regions,
        predict=predictor.predict,
        knows_only_generated_scenes=bool(training.get("generated")),
    )


def _what_it_does(predictor: Predictor) -> str:
    if not predictor.task.has_question:
        return "Writes a caption. It reads no question."
    if predictor.task.rows_from != "counting":
        return f"Answers a question with one of the {len(predictor.task.outputs):,} answers that it knows."
    things = "anything" if predictor.counts_any_text else "the things that its detector has a class for"
    return f'Counts {things}. Ask "How many ... ?"'


def _scores(metrics_file: Path) -> str:
    metrics = read_json(metrics_file) if metrics_file.is_file() else {}
    for split in ("test", "val"):
        scores = numbers(metrics.get(split, {}))
        if listed := [f"{label} {scores[name]:.1f}" for name, label in SCORE_NAMES.items() if name in scores]:
            return f"On {split}: {', '.join(listed)}."
    return "It has no scores beside it."
