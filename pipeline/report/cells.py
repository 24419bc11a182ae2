"""How a score is written in every table."""

from ..evaluation.intervals import Estimate


def mean_text(estimate: Estimate) -> str:
    """`1.50 ± 0.07`. A score that is the same for every seed has no spread."""
    varies = estimate.by_seed.min() < estimate.by_seed.max()
    return f"{estimate.mean:.2f}" + (f" ± {estimate.spread:.2f}" if varies else "")


def interval_text(interval: tuple[float, float] | None, sign: str = "") -> str:
    return f" [{interval[0]:{sign}.2f}, {interval[1]:{sign}.2f}]" if interval else ""


def score_text(estimate: Estimate) -> str:
    """`1.50 ± 0.07 [1.21, 1.79]`."""
    return mean_text(estimate) + interval_text(estimate.interval)


def difference_text(difference: Estimate) -> str:
    """`+0.20 [-0.05, +0.45]`."""
    return f"{difference.mean:+.2f}" + interval_text(difference.interval, "+")


def directions_text(main_scores: dict[str, bool]) -> str:
    return " ".join(f"{'Higher' if higher else 'Lower'} {name} is better." for name, higher in main_scores.items())
