"""Making questions of a table's rows: merging annotators, and choosing ids and answer types."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

from ..store.tables import ANSWER_TYPES, AnswerRules, Row
from ..words.answers import canonical
from .answer_sets import settle_sets
from .formats.cells import plain_number
from .formats.examples import ReadingSettings

# Where fewer questions than this repeat, as in DAQUAR, the repeats are accidents, and papers count each row.
MIN_SHARE_WITH_ANNOTATORS = 0.05


class QuestionSettings(ReadingSettings):
    """None leaves the choice to LAT, which says what it chose."""

    merge_rows: bool | None = None  # whether rows with the same image and question are annotators' answers
    answer_sets: bool | None = None  # whether `vase, lamp` is the same answer as `lamp, vase`


def wording(question: str) -> str:
    """The same for questions that differ only in letter case, spaces or a question mark."""
    return " ".join(unicodedata.normalize("NFKC", question).casefold().split()).rstrip("? ")


def make_questions(
    rows: list[Row], rules: AnswerRules, settings: QuestionSettings
) -> tuple[list[Row], AnswerRules, list[str]]:
    """Rows of the questions table, the rules to score them by, and notes on what was decided."""
    notes: list[str] = []
    for row in rows:
        if len(row["answers"]) == 1:
            row["answers"][0] = plain_number(row["answers"][0])
    questions = _merge_annotators(rows, settings.merge_rows, notes)
    _choose_ids(questions, notes)
    rules = replace(rules, sets=settle_sets(questions, settings.answer_sets, notes))
    _add_commonest_answers(questions)
    return questions, rules, notes


def _merge_annotators(rows: list[Row], merge_rows: bool | None, notes: list[str]) -> list[Row]:
    """Rows of one answer each with the same image, question and split become one, unless their ids differ."""
    if merge_rows is False:
        return rows
    wording_of = cache(wording)
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        key = row["image"], wording_of(row["question"]), row["split"], None if merge_rows else row.get("question_id")
        groups[key if len(row["answers"]) == 1 else index].append(row)
    repeated = [group for group in groups.values() if len(group) > 1]
    if not repeated:
        return rows
    has_ids = all("question_id" in group[0] for group in repeated)
    if not (merge_rows or has_ids) and len(repeated) < MIN_SHARE_WITH_ANNOTATORS * len(groups):
        notes.append(
            f"{len(repeated):,} questions stand in several rows. That is few, so each row counts as a question. "
            "`merge_rows: true` takes them for annotators' answers."
        )
        return rows
    for group in repeated:
        group[0]["answers"] = [row["answers"][0] for row in group]
    notes.append(
        f"Rows with the same image and question are annotators' answers: {len(rows):,} rows give {len(groups):,} "
        "questions. `merge_rows: false` keeps them apart."
    )
    return [group[0] for group in groups.values()]


def _choose_ids(questions: list[Row], notes: list[str]) -> None:
    """A question keeps the id that its table gives, or else is known by its row's number."""
    by_split = defaultdict(list)
    for row in questions:
        by_split[row["split"]].append(row)
    for split, rows in by_split.items():
        column = next((name for name in ("question_id", "row_id", "row") if _are_ids(rows, name)), None)
        if column != "question_id" and any("question_id" in row for row in rows):
            notes.append(f"Some {split or 'given'} question ids repeat or are missing, so LAT does not use them.")
        for number, row in enumerate(rows, 1):
            row["question_id"] = row[column] if column else number
    # A question's key is its source and id, and ids may start again in each split.
    are_distinct = _are_ids(questions, "question_id")
    for row in questions:
        row["source"] = "own" if are_distinct else f"own_{row['split']}"


def _are_ids(rows: list[Row], column: str) -> bool:
    return all(column in row for row in rows) and len({str(row[column]) for row in rows}) == len(rows)


def _add_commonest_answers(questions: list[Row]) -> None:
    """Also gives each question an answer type, unless its table has one that the scores are broken down by."""
    form_of = cache(canonical)
    for row in questions:
        given_type = row.pop("answer_type", "").lower()
        if not row["answers"]:
            continue
        forms = list(map(form_of, row["answers"]))
        commonest = forms[0] if len(forms) == 1 else Counter(forms).most_common(1)[0][0]
        row["answer"] = row["answers"][forms.index(commonest)]
        if given_type in ANSWER_TYPES:
            row["answer_type"] = given_type
        elif commonest in ("yes", "no"):
            row["answer_type"] = "yes/no"
        else:
            row["answer_type"] = "number" if commonest.isdecimal() else "other"
