"""One split's object in metrics.json: its scores, and remarks such as `absent`, `overlap` and `left_out`."""

from collections.abc import Iterable
from typing import Any

from ..datasets.summary import describe_reasons


def numbers(scores: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in scores.items() if type(value) in (int, float)}


def rounded(scores: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, 4) if isinstance(value, float) else value for name, value in scores.items()}


def remarks(scores: dict[str, Any]) -> list[str]:
    """Everything but the numbers, as sentences."""
    lines = [f"{name} is absent, because {reason}." for name, reason in scores.get("absent", {}).items()]
    if overlap := scores.get("overlap"):
        lines.append("Also in the training data: " + ", ".join(f"{n:,} {kind}" for kind, n in overlap.items()) + ".")
    places = {"left_out": "scoring", "left_out_of_training": "training", "left_out_with_no_split": "the data set"}
    lines += [
        f"Left out of {place}: {describe_reasons(scores[key])}." for key, place in places.items() if key in scores
    ]
    if scores.get("guesses"):
        lines.append("Guesses are the percentage of questions about something that the detector has no class for.")
    if "note" in scores:
        lines.append(f"{scores['note']}.")
    return lines


def from_mean(name: str, mean: Any) -> Any:
    """A score, from the mean of its examples' values."""
    return mean**0.5 if name == "rmse" else mean


def cider_is_defined(references: Iterable[Iterable[str]]) -> bool:
    """CIDEr gives no weight to an n-gram that every image has. If all images have the same references, it is 0."""
    return len({frozenset(captions) for captions in references}) > 1
