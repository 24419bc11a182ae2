"""The scores by which a task's models are judged."""

from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it imports torch, which the report does not need
    from ..tasks.base import BaseTask

ACCURACIES = ("accuracy", "soft_accuracy", "exact_match")
USUAL_SCORES = (*ACCURACIES, "cider", "rouge_l")  # in order of preference. Higher is better in all
NOT_COCO = "not_coco"  # the accuracy on counting questions whose subject is no COCO class


def usual_score(names: Collection[str]) -> str | None:
    return next((name for name in USUAL_SCORES if name in names), None)


def main_scores(task: "BaseTask", scores: Collection[str], per_example: Collection[str]) -> dict[str, bool]:
    """The task's criterion and its usual score, each with whether higher is better.

    Those that have a value for each example are preferred, because only they have intervals.
    """
    criterion = task.criterion if task.criterion and task.criterion in scores else next(iter(scores))
    main = {criterion: task.higher_is_better}
    if usual := usual_score(scores):
        main[usual] = True
    return {name: higher for name, higher in main.items() if name in per_example} or main
