"""Scoring anyone's result files, in the evaluation servers' formats."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, Field, with_config
from typing_extensions import TypedDict

from ..datasets.answer_sets import settle_sets
from ..datasets.formats.examples import ReadingSettings, read_kind
from ..datasets.formats.records import IdOrText, is_id, parse_id, read_records
from ..datasets.formats.vqa import NUMBERS_AS_TEXT, is_annotation_file, read_annotations
from ..datasets.published_rules import apply_published_rules
from ..datasets.questions import QuestionSettings, make_questions
from ..io.image_ids import image_id
from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.tables import AnswerRules, Row, make_table
from .vqa import vqa_scores

Key = int | str  # an id, as `parse_id` gives it


@with_config(NUMBERS_AS_TEXT)
class AnswerResult(TypedDict):
    """GQA's server wants `questionId` and `prediction`. VizWiz's knows a question by its image."""

    question_id: Annotated[IdOrText, Field(validation_alias=AliasChoices("question_id", "questionId", "qid", "image"))]
    answer: Annotated[str, Field(validation_alias=AliasChoices("answer", "prediction"))]


class CaptionResult(TypedDict):
    image_id: Annotated[IdOrText, Field(validation_alias=AliasChoices("image_id", "image", "file_name"))]
    caption: str


def score_vqa(annotations: Path, results: Path, changes: dict[str, Any] | None = None) -> dict[str, float]:
    """Of annotations with several splits, those that the results answer are scored. `changes` are settings."""
    questions, rules = _read_questions(annotations, QuestionSettings.parse(changes or {}, ""))
    keys = [_key(row["question_id"]) for row in questions]
    if repeated := _repeated(keys):
        raise LatError(f"{annotations} has these ids in several splits: {some(repeated)}. Give one split's file.")
    answers = read_answers(results, set(keys))
    splits = {row["split"] for key, row in zip(keys, questions, strict=True) if key in answers}
    scored = {key: row for key, row in zip(keys, questions, strict=True) if row["split"] in splits}
    if len(scored) < len(questions):
        say(f"Scoring {len(scored):,} of the {len(questions):,} questions: those of {some(sorted(map(str, splits)))}.")
    if missing := [key for key in scored if key not in answers]:
        raise LatError(f"{results} has no answer to {len(missing):,} of the questions: {some(missing)}.")
    examples = make_table("questions", list(scored.values()), rules.as_metadata())
    return vqa_scores([answers[key] for key in scored], examples)


def read_answers(path: Path, question_ids: Collection[Key]) -> dict[Key, str]:
    """The answers by id. Each id must be a known one, and come once."""
    results = read_records(path, list[AnswerResult], "a list of question_id and answer")
    keys = _known_ids(path, [result["question_id"] for result in results], question_ids, {}, "question")
    return {key: result["answer"] for key, result in zip(keys, results, strict=True)}


def score_captions(
    references: Path, results: Path, spice: bool, changes: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Scores only the images that have a result, as the official example does."""
    from .captions import caption_scores

    wanted, aliases = read_references(references, ReadingSettings.parse(changes or {}, ""))
    given = read_records(results, list[CaptionResult], "a list of image_id and caption")
    images = _known_ids(results, [each["image_id"] for each in given], wanted, aliases, "image")
    say(f"Scoring {len(images):,} of the {len(wanted):,} images that have references.")
    return caption_scores([each["caption"] for each in given], [wanted[image] for image in images], spice)


def read_references(path: Path, settings: ReadingSettings | None = None) -> tuple[dict[Key, list[str]], dict[Key, Key]]:
    """Each image's captions by its id, and the ids by other names for the image: its file's, and the id in that."""
    captions, ids_by_name = defaultdict(list), defaultdict(set)
    for table in read_kind(path, "captions", settings):
        if empty := [table.place(row) for row in table.rows if not row["caption"]]:
            say(f"Left out of {table.name}, with no caption: {some(empty, 10)}.")
        for row in table.rows:
            if row["caption"]:
                key = _key(row["image_id" if "image_id" in row else "image"])
                captions[key].append(row["caption"])
                ids_by_name[row["image"]].add(key)
    aliases: dict[Key, set[Key]] = defaultdict(set)
    for name, keys in ids_by_name.items():
        for alias in {name, name.rpartition("/")[2], image_id(name)}:
            aliases[parse_id(alias)] |= keys
    return captions, {alias: keys.pop() for alias, keys in aliases.items() if len(keys) == 1}


def _read_questions(path: Path, settings: QuestionSettings) -> tuple[list[Row], AnswerRules]:
    """The questions that have answers, from VQA's annotation file or from any table."""
    notes: list[str] = []
    if is_annotation_file(path):
        questions: list[Row] = [
            {"question_id": record["question_id"], "answer_type": record.get("answer_type"), "split": None}
            | {"answers": [each["answer"] for each in record["answers"]]}
            for record in read_annotations(path)
        ]
        rules = AnswerRules(sets=settle_sets(questions, settings.answer_sets, notes))
    else:
        tables = read_kind(path, "questions", settings)
        rules = apply_published_rules(tables)
        rows = [row for table in tables for row in table.rows]
        answered = [row for row in rows if row["answers"]]
        if not answered:
            raise LatError(f"{path} has no answers to score against.")
        questions, rules, notes = make_questions(answered, rules, settings)
        if len(answered) < len(rows):
            notes.append(f"{len(rows) - len(answered):,} rows of {path} have no answer, and are left out.")
    for note in notes:
        say(note)
    return questions, rules


def _key(given_id: Key) -> Key:
    return parse_id(given_id) if isinstance(given_id, str) else given_id


def _repeated(keys: Sequence[Key]) -> list[Key]:
    return [key for key, times in Counter(keys).items() if times > 1]


def _known_ids(
    path: Path, given: list[Key], known: Collection[Key], aliases: Mapping[Key, Key], kind: str
) -> list[Key]:
    """The annotated id that each result names."""
    if not given:
        raise LatError(f"{path} holds no results.")
    if any(key not in known for key in given):
        unpadded = [int(key) if isinstance(key, str) and key not in known and is_id(key) else key for key in given]
        # All results use one kind of name. Deciding for each could take one image's number for another's id.
        given = [aliases[key] for key in unpadded] if all(key in aliases for key in unpadded) else unpadded
    if repeated := _repeated(given):
        raise LatError(f"{path} has more than one result for these {kind} ids: {some(repeated)}.")
    if strays := [key for key in given if key not in known]:
        raise LatError(f"{path} has results for {len(strays):,} {kind} ids that are not annotated: {some(strays)}.")
    return given
