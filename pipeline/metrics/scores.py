"""One split's scores: numbers, and perhaps what is `absent`, the `overlap`, what was `left_out`, and a `note`."""

from typing import Any


def numbers(scores: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in scores.items() if type(value) in (int, float)}


def rounded(scores: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, 4) if isinstance(value, float) else value for name, value in scores.items()}


def remarks(scores: dict[str, Any]) -> list[str]:
    absent = [f"{name} is absent, because {reason}." for name, reason in scores.get("absent", {}).items()]
    if overlap := scores.get("overlap"):
        absent.append("Also in the training data: " + ", ".join(f"{n:,} {kind}" for kind, n in overlap.items()) + ".")
    if left_out := scores.get("left_out"):
        absent.append(f"{left_out['examples']:,} examples on unreadable images are left out.")
    return absent + ([f"{scores['note']}."] if "note" in scores else [])


def from_mean(name: str, mean: Any) -> Any:
    """A score, from the mean of its examples' values."""
    return mean**0.5 if name == "rmse" else mean
