"""The official VQA v2 question and annotation files."""

import re
from pathlib import Path
from typing import Annotated, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ...runtime.errors import LatError, some
from ...store.tables import Row
from .records import IdOrText, read_records
from .text import decode

NUMBERS_AS_TEXT = ConfigDict(coerce_numbers_to_str=True)  # people write the answer 2 without quotes


class Question(TypedDict):
    question_id: IdOrText
    image_id: IdOrText
    question: str


class QuestionFile(TypedDict):
    questions: list[Question]


@with_config(NUMBERS_AS_TEXT)
class Answer(TypedDict):
    answer: str


@with_config(NUMBERS_AS_TEXT)
class Annotation(TypedDict):
    question_id: IdOrText
    image_id: IdOrText
    answers: Annotated[list[Answer], Field(min_length=1)]
    multiple_choice_answer: NotRequired[str]
    answer_type: NotRequired[str]
    question_type: NotRequired[str]


class AnnotationFile(TypedDict):
    annotations: list[Annotation]


def is_annotation_file(path: Path) -> bool:
    """Whether the file has a list of `annotations` and no `question`. It is not parsed, which would take seconds."""
    if path.suffix.lower() != ".json":
        return False
    text = decode(path.read_bytes(), path).text
    return bool(re.search(r'"annotations"\s*:\s*\[', text)) and not re.search(r'"question"\s*:', text)


def read_annotations(path: Path) -> list[Annotation]:
    records = read_records(path, AnnotationFile, "a VQA annotation file")["annotations"]
    if len({record["question_id"] for record in records}) < len(records):
        raise LatError(f"{path} annotates some questions more than once.")
    return records


def read_vqa(questions: Path, annotations: Path | None, split: str) -> list[Row]:
    """Rows of the questions table, with `image_id` in place of `image`."""
    rows: list[Row] = [
        {**question, "source": "vqa", "split": split, "answers": []}
        for question in read_records(questions, QuestionFile, "a VQA question file")["questions"]
    ]
    if annotations is None:
        return rows
    by_key = {(record["question_id"], record["image_id"]): record for record in read_annotations(annotations)}
    asked = {(row["question_id"], row["image_id"]) for row in rows}
    if strays := sorted({str(question_id) for question_id, _ in by_key.keys() ^ asked}):
        raise LatError(
            f"{questions} and {annotations} disagree: these question ids are in only one, or on different images: "
            f"{some(strays)}."
        )
    for row in rows:
        record = by_key[row["question_id"], row["image_id"]]
        row["answers"] = [each["answer"] for each in record["answers"]]
        row["answer"] = record.get("multiple_choice_answer")
        row["answer_type"], row["question_type"] = record.get("answer_type"), record.get("question_type")
    return rows
