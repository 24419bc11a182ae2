"""Answers that are sets, such as DAQUAR's `vase, lamp`."""

from functools import cache

from ..store.tables import Row
from ..words.answers import OFFICIAL_ANNOTATORS, set_form, set_members


def settle_sets(questions: list[Row], answer_sets: bool | None, notes: list[str]) -> bool:
    """Whether the answers are sets. If so, each set gets the order that it has first, so it is learnt as one answer."""
    if answer_sets is None:
        answer_sets = _look_like_sets(questions, notes)
    if answer_sets:
        form_of = cache(set_form)
        spellings: dict[str, str] = {}
        for row in questions:
            for index, answer in enumerate(row["answers"]):
                if "," in answer:
                    row["answers"][index] = spellings.setdefault(form_of(answer), answer)
    return answer_sets


def _look_like_sets(questions: list[Row], notes: list[str]) -> bool:
    """They do if every answer with commas lists single words. `left lung, upper right` is a phrase."""
    if any(len(row["answers"]) >= OFFICIAL_ANNOTATORS for row in questions):
        return False
    with_commas = sorted({answer for row in questions for answer in row["answers"] if "," in answer})
    lists = [answer for answer in with_commas if len(set_members(answer)) > 1]
    phrases = [answer for answer in lists if any(" " in member for member in set_members(answer))]
    if phrases:
        notes.append(f"Answers such as {phrases[0]!r} keep their order. `answer_sets: true` compares them as sets.")
    elif lists:
        notes.append(f"Answers such as {lists[0]!r} are compared as sets. `answer_sets: false` keeps their order.")
    return bool(lists) and not phrases
