"""What `lat ask --questions` writes."""

import csv
import json
from pathlib import Path
from typing import IO

from ..pipeline.config.params import parse_changes
from ..pipeline.datasets.formats.examples import ReadingSettings
from ..pipeline.io.staging import staged
from ..pipeline.predicting.predictor import Predictor
from ..pipeline.predicting.question_file import answer_questions, read_questions
from ..pipeline.report.markup import csv_cell
from ..pipeline.runtime.console import say
from ..pipeline.runtime.errors import LatError
from ..pipeline.store.tables import Row

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")
COLUMNS = ("question_id", "image", "question", "answer", "error")
ERRORS_SHOWN = 5


def ask_file(predictor: Predictor, questions: Path, out: Path, images: Path | None, changes: list[str]) -> None:
    """A row that can't be answered is written with the reason, and is reported at the end."""
    predictor.check_kind(has_question=True)
    if out.suffix.lower() not in SUFFIXES or out.is_dir():
        raise LatError(f"--out must be a file that ends in {' or '.join(SUFFIXES)}.")
    records = read_questions(questions, ReadingSettings.parse(parse_changes(changes), ""))
    if out.exists() and out.samefile(questions):
        raise LatError(f"The answers would replace the questions in {questions}. Give them another name.")

    with staged(out) as target:  # entered first, so that a path that can't be written is found before the work
        answer_questions(predictor, records, images or questions.parent)
        # Without a byte order mark, Excel would take a CSV file for Windows-1252.
        with target.open("w", encoding="utf-8-sig" if out.suffix.lower() == ".csv" else "utf-8", newline="") as file:
            _write(records, out.suffix.lower(), file)

    errors = [f"  Question {each['question_id']}: {each['error']}" for each in records if "error" in each]
    say(f"Wrote {len(records) - len(errors):,} answers to {out}.")
    if errors:
        heading = f"{len(errors):,} of {len(records):,} questions have no answer. {out} has each reason under `error`."
        raise LatError("\n".join([heading, *errors[:ERRORS_SHOWN]]))


def _write(records: list[Row], suffix: str, file: IO[str]) -> None:
    if suffix == ".json":
        json.dump(records, file, indent=2, ensure_ascii=False)
    elif suffix == ".jsonl":
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    else:
        table = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
        table.writerow(COLUMNS)
        table.writerows([csv_cell(record.get(name)) for name in COLUMNS] for record in records)
