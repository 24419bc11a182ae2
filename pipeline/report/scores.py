"""What the report says of the selected experiment: each task's comparison, and the notes that go with them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.selection import SELECTORS, seed_folders, selected_models
from ..datasets.summary import read_summary
from ..evaluation.comparison import Comparison, compare_models
from ..evaluation.main_scores import NOT_COCO
from ..io.files import read_json
from ..metrics.scores import remarks

GENERATED = "The data is generated: these scores show that the pipeline works, and compare with nothing."
ONE_SEED = (
    "Brackets hold 95% intervals over the choice of images. With one seed they leave out the luck of training: "
    "set seeds to 3 in params.yaml to cover that too."
)
SEVERAL_SEEDS = (
    "Each score is the mean of {} seeds ± their standard deviation. "
    "Brackets hold 95% intervals over the choice of both images and seeds."
)


@dataclass(frozen=True)
class Scores:
    heading: str
    seeds: list[int]
    warnings: list[str]
    comparisons: list[Comparison]
    notes: list[str]

    @property
    def legend(self) -> str:
        return ONE_SEED if len(self.seeds) == 1 else SEVERAL_SEEDS.format(len(self.seeds))


def read_scores(params: dict[str, Any], results: Path, data: Path) -> Scores:
    """Reads only the selected models. The results of the others may come from other data or settings."""
    folders = {model: list(seed_folders(params, results / model).values()) for model in selected_models(params)}
    metrics = {model: read_json(results / model / "metrics.json") for model in folders}
    notes = [*read_summary(data)["notes"], *_remarks(metrics)]
    notes += [
        f"{model}: no split with answers was held out, so it has no scores." for model in metrics if not metrics[model]
    ]
    if any(NOT_COCO in scores for splits in metrics.values() for scores in splits.values()):
        notes.append(f"{NOT_COCO} is the accuracy on questions whose subject is not the name of a COCO class.")
    seeds = list(seed_folders(params, results))
    selection = [f"{key}: {params[key]}" for key in SELECTORS]
    selection.append(f"seed: {seeds[0]}" if len(seeds) == 1 else f"seeds: {seeds[0]} to {seeds[-1]}")
    is_generated = any("generated" in scores for splits in metrics.values() for scores in splits.values())
    warnings = [GENERATED] if is_generated else []
    return Scores(", ".join(selection), seeds, warnings, compare_models(folders), list(dict.fromkeys(notes)))


def _remarks(metrics: dict[str, dict[str, Any]]) -> list[str]:
    """A remark that holds for several splits or models is said once."""
    models_of = defaultdict(list)
    for model, splits in metrics.items():
        for remark in dict.fromkeys(remark for scores in splits.values() for remark in remarks(scores)):
            where = " and ".join(split for split, scores in splits.items() if remark in remarks(scores))
            models_of[where, remark].append(model)
    return [f"{' and '.join(models)}, {where}: {remark}" for (where, remark), models in models_of.items()]
