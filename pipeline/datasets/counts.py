"""Finding the counting questions of a data set that does not list them, and reading a count as people type it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from ..store.tables import MAX_COUNT, Row
from ..words.counting_questions import asks_how_many
from ..words.text import tokenize

NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"
)
COUNTS = {word: count for count, word in enumerate(NUMBER_WORDS.split())}
COUNTS |= {str(count): count for count in range(MAX_COUNT + 1)} | {"none": 0}

# Words that make an answer vague or large: "3 or 4", "2 dozen".
_NOT_EXACT = {"or", "to", "and", "dozen", "hundred", "thousand", "million", "half", "pair", "pairs", "plus", "ish"}
_ANSWER = re.compile(
    r"(?P<number>[0-9]{1,9}(,[0-9]{3})*|[a-z]+)(\.0+|,00?)?[.!]*( (?P<words>[^\W\d]+( [^\W\d]+)*)[.!]*)?"
)


def typed_count(answer: str) -> int | None:
    """The whole number in an answer such as `02`, `two!`, `2.0` or `3 cups`. None for `many`, `-1` or `3 or 4`."""
    match = _ANSWER.fullmatch(" ".join(unicodedata.normalize("NFKC", answer).lower().split()))
    if not match or any(word in _NOT_EXACT or word in COUNTS for word in (match["words"] or "").split()):
        return None
    number = match["number"].replace(",", "")
    return int(number) if number.isdecimal() else COUNTS.get(number)


def asks_for_a_count(phrases: Sequence[str]) -> Callable[[str], bool]:
    """A test of whether a question says "how many", or one of the `phrases`."""
    spaced = [f" {' '.join(tokenize(phrase))} " for phrase in phrases]

    @cache
    def asks(question: str) -> bool:
        return asks_how_many(question) or any(phrase in f" {' '.join(tokenize(question))} " for phrase in spaced)

    return asks


def mark_by_wording(questions: list[Row], is_counting: Callable[[str], bool] = asks_how_many) -> None:
    """Gives each counting question its count: the one that most answers give, and the smaller on a tie.

    One whose commonest answer is no count from 0 to 20 gets the reason instead, as `count_left_out`.
    """
    parse = cache(typed_count)
    for row in questions:
        if not (row["answers"] and is_counting(row["question"])):
            continue
        votes = Counter(count for answer in row["answers"] if (count := parse(answer)) is not None)
        other_votes = Counter(answer for answer in row["answers"] if parse(answer) is None)
        count = min(votes, key=lambda each: (-votes[each], each), default=None)
        if count is None or votes[count] < max(other_votes.values(), default=0):
            row["count_left_out"] = "no_count"
        elif count > MAX_COUNT:
            row["count_left_out"] = "count_too_large"
        else:
            row |= {"count": count, "count_split": row["split"]}
