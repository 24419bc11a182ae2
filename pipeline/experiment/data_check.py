"""Checking that a model can be trained and validated on a data set, before any features are extracted."""

from pathlib import Path

from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.tables import SPLITS
from ..training.fine_tuning import load_start
from ..training.settings import ModelSettings


def check_model_on_data(key: str, settings: ModelSettings, tables: Path) -> None:
    """Also says how high a score the model's answer vocabulary allows."""
    task = settings.make_task()
    if task.continues:
        return
    examples = task.read(tables)
    splits = {name: examples.filter(task.mask(examples, name)) for name in SPLITS}
    if not (splits["train"] and splits["val"]):
        raise LatError(f"{key} needs {task.title or settings.task} examples in both train and val.")
    try:
        if start := load_start(settings):
            task.outputs = [*start.outputs, *task.new_outputs(start.outputs, examples)]
        else:
            task.outputs = task.choose_outputs(examples)
    except LatError as error:
        raise LatError(f"{key}: {error}") from None

    ceilings = {name: task.best_possible_score(splits[name]) for name in task.scored_splits if splits[name]}
    if ceilings.get("val") == 0:
        raise LatError(
            f"{key} can give none of the val answers, so every epoch would score 0. It can only give these, from "
            f"train: {some(task.outputs)}. Check the split, or lower the model's min_answer_count."
        )
    if limits := [f"{ceiling:.1f}% on {name}" for name, ceiling in ceilings.items() if ceiling is not None]:
        say(f"Answer coverage: the {len(task.outputs):,} answers of {key} can score at most {' and '.join(limits)}.")
