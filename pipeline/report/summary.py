"""What the HTML report opens with: each task's best model beside its baselines."""

from dataclasses import dataclass

from ..evaluation.comparison import Comparison, Row
from .cells import directions_text, score_text
from .curves import percent_between
from .verdicts import verdict


@dataclass(frozen=True)
class Bar:
    """A score with its interval. The places are in percent of an axis that it shares with the other bars."""

    name: str
    text: str
    low: float
    mean: float
    high: float


@dataclass(frozen=True)
class Summary:
    verdict: str
    about: str
    bars: dict[str, list[Bar]]  # under each main score's heading, the model's and then its baselines'


def summarise(comparison: Comparison) -> Summary:
    best, chosen_on = comparison.best()
    about = f"Scored on {best.examples:,} {best.split} examples."
    if (models := len(comparison.models(best.split))) > 1:
        about += f" Of the {models} models, it has the best {next(iter(best.main_scores))} on {chosen_on}."
    bars = {
        directions_text({score: higher_is_better}): _bars([best, *best.baselines], score)
        for score, higher_is_better in best.main_scores.items()
    }
    return Summary(verdict(best), about, bars)


def _bars(rows: list[Row], score: str) -> list[Bar]:
    estimates = [(row.name, row.scores[score]) for row in rows if score in row.scores]
    intervals = [estimate.interval or (estimate.mean, estimate.mean) for _, estimate in estimates]
    lowest, highest = min(low for low, _ in intervals), max(high for _, high in intervals)
    bars = []
    for (name, estimate), (low, high) in zip(estimates, intervals, strict=True):
        places = [percent_between(value, lowest, highest) for value in (low, estimate.mean, high)]
        bars.append(Bar(name, score_text(estimate), *places))
    return bars
