"""Scoring anyone's result files, in the evaluation servers' formats."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import with_config
from typing_extensions import TypedDict

from ..datasets.formats.captions import Caption, read_references
from ..datasets.formats.records import Id, read_records
from ..datasets.formats.vqa import NUMBERS_AS_TEXT, read_annotations
from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.tables import SCHEMAS
from .vqa import vqa_scores


@with_config(NUMBERS_AS_TEXT)
class Result(TypedDict):
    question_id: Id
    answer: str


def read_answers(path: Path, question_ids: Sequence[int]) -> list[str]:
    """The answers, in the order of `question_ids`. The file must answer each exactly once."""
    results = read_records(path, list[Result], "a list of question_id and answer")
    _check_ids(path, [result["question_id"] for result in results], set(question_ids), "question")
    answers = {result["question_id"]: result["answer"] for result in results}
    if missing := [number for number in question_ids if number not in answers]:
        raise LatError(f"{path} has no answer to {len(missing):,} of the questions: {some(missing)}.")
    return [answers[number] for number in question_ids]


def score_vqa(annotations: Path, results: Path) -> dict[str, float]:
    records = read_annotations(annotations)
    predictions = read_answers(results, [record["question_id"] for record in records])
    columns = {
        "answers": [[each["answer"] for each in record["answers"]] for record in records],
        "answer_type": [record.get("answer_type") for record in records],
    }
    return vqa_scores(predictions, pa.table(columns, pa.schema(map(SCHEMAS["questions"].field, columns))))


def score_captions(references: Path, results: Path, spice: bool) -> dict[str, Any]:
    """Scores only the images that have a result, as the official example does."""
    from .captions import caption_scores

    wanted = defaultdict(list)
    for row in read_references(references):
        wanted[row["image_id"]].append(row["caption"])
    given = read_records(results, list[Caption], "a list of image_id and caption")
    images = [each["image_id"] for each in given]
    _check_ids(results, images, wanted, "image")
    say(f"Scoring {len(images):,} of the {len(wanted):,} images that have references.")
    return caption_scores([each["caption"] for each in given], [wanted[image] for image in images], spice)


def _check_ids(path: Path, given: list[int], known: Collection[int], kind: str) -> None:
    if not given:
        raise LatError(f"{path} holds no results.")
    if repeated := [number for number, times in Counter(given).items() if times > 1]:
        raise LatError(f"{path} has more than one result for these {kind} ids: {some(repeated)}.")
    if strays := [number for number in given if number not in known]:
        raise LatError(f"{path} has results for {len(strays):,} {kind} ids that are not annotated: {some(strays)}.")
