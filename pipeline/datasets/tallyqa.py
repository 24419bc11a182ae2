"""TallyQA: counting questions on COCO's and Visual Genome's images."""

from pathlib import Path
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from ..io.image_ids import image_id
from ..store.tables import MAX_COUNT, Row
from .downloads.origins import Origins
from .downloads.pictures import GENOME_IMAGES, TRAIN, VAL
from .formats.genome import read_facts
from .formats.records import Id, read_records
from .published import PublishedSettings, hold_out


class Record(TypedDict):
    image: Annotated[str, Field(pattern=r"^((train|val)2014/COCO_[a-z]+2014_|VG_100K(_2)?/)[0-9]{1,12}\.jpg$")]
    question: str
    question_id: Id
    answer: Annotated[int, Field(ge=0, le=MAX_COUNT)]
    issimple: NotRequired[bool]


class Settings(PublishedSettings):
    only: Literal["simple", "complex"] | None = None  # keeps only that part of the test split

    def needs(self) -> list[str]:
        return ["tallyqa", "genome", TRAIN, VAL, GENOME_IMAGES]

    def rows(self, origins: Origins) -> list[Row]:
        coco_ids = {
            number: each["coco_id"] for number, each in read_facts(origins.find("genome", "image_data.json")).items()
        }
        test = read_tallyqa(origins.find("tallyqa", "test.json"), "test", coco_ids)
        if self.only:
            return [row for row in test if row["question_type"] == self.only]
        return hold_out(read_tallyqa(origins.find("tallyqa", "train.json"), "train", coco_ids)) + test


def read_tallyqa(path: Path, part: str, coco_ids: dict[int, int | None]) -> list[Row]:
    """The image is found by its file name, because `image_id` adds a leading 9 to Visual Genome's ids."""
    rows = []
    for record in read_records(path, list[Record], "a TallyQA file"):
        number, answer = int(image_id(record["image"])), str(record["answer"])
        genome = record["image"].startswith("VG")
        row: Row = {"genome_id": number, "image_id": coco_ids.get(number)} if genome else {"image_id": number}
        row |= {"source": f"tallyqa_{part}", "question_id": record["question_id"], "question": record["question"]}
        row |= {"split": part, "answers": [answer], "answer": answer, "answer_type": "number"}
        row["question_type"] = {True: "simple", False: "complex", None: None}[record.get("issimple")]
        rows.append(row | {"count": record["answer"], "count_split": part})
    return rows
