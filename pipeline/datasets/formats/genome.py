"""Visual Genome's questions, and which of its pictures are COCO's."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import with_config
from typing_extensions import TypedDict

from ...store.tables import GENOME, Row
from ...words.text import has_allowed_length
from .records import Id, read_records
from .vqa import NUMBERS_AS_TEXT


@with_config(NUMBERS_AS_TEXT)
class Pair(TypedDict):
    qa_id: Id
    image_id: Id
    question: str
    answer: str


class Picture(TypedDict):
    qas: list[Pair]


class Facts(TypedDict):
    image_id: Id
    coco_id: Id | None
    width: int
    height: int


def read_facts(path: Path) -> dict[int, Facts]:
    return {each["image_id"]: each for each in read_records(path, list[Facts], "Visual Genome's image_data.json")}


def read_genome(questions: Path, image_data: Path) -> Iterator[Row]:
    """Rows of the questions table with no split, and with `genome_id` and COCO's `image_id` in place of `image`."""
    coco_ids = {number: each["coco_id"] for number, each in read_facts(image_data).items()}
    for picture in read_records(questions, list[Picture], "Visual Genome's question_answers.json"):
        for pair in picture["qas"]:
            yield {
                "source": GENOME,
                "question_id": pair["qa_id"],
                "genome_id": pair["image_id"],
                "image_id": coco_ids.get(pair["image_id"]),
                "question": pair["question"],
                "answers": [pair["answer"]],
                "answer": pair["answer"],
            }


def extra_questions(genome: Iterable[Row], vqa: list[Row]) -> list[Row]:
    """Genome's questions on VQA's train and val images.

    Each takes its image's split, so that no question about a scored image is trained on.
    """
    splits = {row["image_id"]: row["split"] for row in vqa}  # for an image in two splits, the later split wins
    rows = [row | {"split": split} for row in genome if (split := splits.get(row["image_id"], "test")) != "test"]
    for row in rows:
        if not has_allowed_length(row["question"]):
            row["left_out"] = "question_length"
    return rows
