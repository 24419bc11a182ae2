"""Visual Genome's questions, as extra training data for VQA."""

from pathlib import Path

from pydantic import with_config
from typing_extensions import TypedDict

from lat.pipeline.datasets.records import Id, read_records
from lat.pipeline.datasets.vqa import NUMBERS_AS_TEXT
from lat.pipeline.tables import GENOME, Row
from lat.pipeline.words.text import has_fit_length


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


def read_genome(questions: Path, image_data: Path, splits: dict[int, str]) -> list[Row]:
    """Rows of the questions table for the COCO images in `splits`, with `image_id` in place of `image`.

    Each takes its image's split, so that a model scored on val has never trained on a val image.
    """
    facts = read_records(image_data, list[Facts], "Visual Genome's image_data.json")
    coco_ids = {each["image_id"]: number for each in facts if (number := each["coco_id"]) is not None}
    return [
        {"source": GENOME, "question_id": pair["qa_id"], "image_id": number, "question": pair["question"]}
        | {"split": splits[number], "answers": [pair["answer"]], "answer": pair["answer"]}
        for picture in read_records(questions, list[Picture], "Visual Genome's question_answers.json")
        for pair in picture["qas"]
        if (number := coco_ids.get(pair["image_id"], -1)) in splits and has_fit_length(pair["question"])
    ]
