"""The tables that every data set becomes. The later stages read only these, whichever data set it is."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from ..io.files import write_json

SPLITS = ("train", "val", "test")
MAX_COUNT = 20
GENOME = "genome"  # the source of Visual Genome's questions
# The answer types that VQA scores are broken down by, and the names of those scores.
ANSWER_TYPES = {"yes/no": "yes_no"} | {
    name: name for name in ("number", "other", "unanswerable", "open", "closed", "binary")
}
ID_COLUMNS = ("question_id", "image_id")  # these hold text in a table where any id is text

SCHEMAS = {
    "images": pa.schema({"image": pa.string(), "sha256": pa.string()}),
    "questions": pa.schema(
        {
            "source": pa.string(),  # ids collide between sources, so a question's key is (source, question_id)
            "question_id": pa.int64(),
            "image": pa.string(),
            "question": pa.string(),
            "split": pa.string(),
            "answers": pa.list_(pa.string()),  # empty where they are not public
            "answer": pa.string(),
            "answer_type": pa.string(),
            "question_type": pa.string(),
            "count": pa.int32(),  # null unless it is a counting question
            "count_split": pa.string(),  # HowMany-QA divides VQA's val into two, so counting has its own split
        }
    ),
    "captions": pa.schema({"image": pa.string(), "image_id": pa.int64(), "caption": pa.string(), "split": pa.string()}),
}

Row = dict[str, Any]


@dataclass(frozen=True)
class AnswerRules:
    """How a data set's answers are scored and submitted."""

    sets: bool = False  # whether `vase, lamp` is the same answer as `lamp, vase`
    evaluator: Literal["vqa", "textvqa", "vizwiz"] = "vqa"  # whose rules apply where there are ten annotators
    id_key: str = "question_id"  # this and the next are the keys of a submission's records
    answer_key: str = "answer"

    def as_metadata(self) -> dict[str, str]:
        return {} if self == AnswerRules() else {"answer_rules": json.dumps(asdict(self))}


@dataclass(frozen=True)
class Tables:
    """Rows in the shape of SCHEMAS. An image is named by its path under `image_folder`."""

    image_folder: Path
    images: dict[str, str]  # name: content hash
    questions: list[Row]
    captions: list[Row]
    box_files: dict[str, str] = field(default_factory=dict)  # path: content hash
    generated: bool = False  # whether LAT generated the data, so that its scores compare with nothing
    skip_unreadable: bool = False
    left_out: list[Row] = field(default_factory=list)  # rows that are in no table, each with its reason as `left_out`
    notes: list[str] = field(default_factory=list)  # decisions that LAT made about the data, for people to read
    answer_rules: AnswerRules = field(default_factory=AnswerRules)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        images = [{"image": name, "sha256": each} for name, each in self.images.items()]
        for name, rows in {"images": images, "questions": self.questions, "captions": self.captions}.items():
            metadata = {"generated": str(self.generated), "skip": str(self.skip_unreadable)}
            metadata |= self.answer_rules.as_metadata() if name == "questions" else {}
            pq.write_table(make_table(name, rows, metadata), folder / f"{name}.parquet", compression="zstd")
        write_json(folder / "box_files.json", self.box_files)
        # Kept outside the tables, so that moving the images re-runs no detector.
        (folder / "image_folder.txt").write_text(str(self.image_folder), encoding="utf-8")


def make_table(name: str, rows: list[Row], metadata: dict[str, str]) -> pa.Table:
    columns = {}
    for column in SCHEMAS[name]:
        values = [row.get(column.name) for row in rows]
        if column.name in ID_COLUMNS and any(isinstance(value, str) for value in values):
            columns[column.name] = pa.array([None if value is None else str(value) for value in values], pa.string())
        else:
            columns[column.name] = pa.array(values, column.type)
    return pa.table(columns, metadata=metadata)


def read_table(folder: Path, name: str, columns: list[str] | None = None) -> pa.Table:
    return pq.ParquetFile(folder / f"{name}.parquet").read(columns)


def read_images(folder: Path) -> tuple[Path, dict[str, str]]:
    """The image folder, and each image's name and content hash."""
    table = read_table(folder, "images").to_pydict()
    image_folder = Path((folder / "image_folder.txt").read_text(encoding="utf-8"))
    return image_folder, dict(zip(table["image"], table["sha256"], strict=True))


def is_generated(table: pa.Table) -> bool:
    return table.schema.metadata[b"generated"] == b"True"


def answer_rules(questions: pa.Table) -> AnswerRules:
    metadata = questions.schema.metadata or {}
    return AnswerRules(**json.loads(metadata.get(b"answer_rules", "{}")))


def skips_unreadable(folder: Path) -> bool:
    return pq.read_schema(folder / "images.parquet").metadata.get(b"skip") == b"True"


def separate_left_out(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows to keep, and those that are marked as `left_out`."""
    return [row for row in rows if "left_out" not in row], [row for row in rows if "left_out" in row]
