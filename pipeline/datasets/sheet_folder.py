"""A folder of images with tables of questions, captions or both, in any format and under any name."""

from collections import defaultdict
from pathlib import Path

from pydantic import Field

from ..io.image_files import is_box_file
from ..runtime.errors import LatError, some
from ..store.tables import Row, Tables, separate_left_out
from .base import DatasetSettings
from .counts import asks_for_a_count, mark_by_wording, typed_count
from .published_rules import apply_published_rules
from .questions import QuestionSettings, make_questions
from .repeated_rows import drop_repeated_rows
from .splits import assign_splits
from .splits_of_images import complete_splits
from .table_files import TableFiles


class Settings(DatasetSettings, QuestionSettings):
    tables: list[str] = Field([])  # the files to read, by name or pattern. By default, all that hold a table
    counting_phrases: list[str] = Field([])  # what marks a counting question, besides "how many"

    def read(self, files: dict[str, str], out: Path) -> Tables:
        folder = Path(self.path)
        found = TableFiles(folder, files, self.tables, self)
        found.say_what_was_read()
        rules = apply_published_rules([table for table in found.tables if table.kind == "questions"])
        notes: list[str] = []
        for table in found.tables:
            if table.unwanted:
                notes.append(f"`only` leaves out {table.unwanted:,} rows of {found.name_of(table)}.")
            notes += complete_splits(table, found)
        notes += drop_repeated_rows(found.tables) + _mark_incomplete(found)
        rows, left_out = separate_left_out([row for table in found.tables for row in table.rows])
        notes += self._note_missing_images(rows, left_out)
        if not rows:
            problem = f"{folder} has no rows with an image and an answered question or a caption."
            raise LatError("\n".join([problem, *notes]))

        answers, captions = ([row for row in rows if kind in row] for kind in ("question", "caption"))
        is_counting = asks_for_a_count(self.counting_phrases)
        counting = [row for row in answers if row["answers"] and is_counting(row["question"])]
        hashes = {row["image"]: files[row["image"]] for row in rows}
        notes += assign_splits([answers, captions, counting], hashes)

        questions, rules, question_notes = make_questions(answers, rules, self)
        notes += question_notes + ([] if counting else _note_unmarked_counts(questions))
        mark_by_wording(questions, is_counting)
        for row in left_out:
            if is_counting(row.get("question", "")):
                row["count_left_out"] = row["left_out"]
        image_ids: dict[str, object] = {}
        for row in captions:  # one id for each image, however its rows spell its name
            row["image_id"] = image_ids.setdefault(row["image"], row.get("image_id", row["image_cell"]))
        for row in (*questions, *captions):
            del row["image_cell"]

        boxes = {str(folder / name): each for name, each in files.items() if is_box_file(name)}
        images = dict(sorted(hashes.items()))
        return Tables(folder, images, questions, captions, boxes, left_out=left_out, notes=notes, answer_rules=rules)

    def _note_missing_images(self, rows: list[Row], left_out: list[Row]) -> list[str]:
        """Refuses a folder that lacks the images of most rows."""
        without_image = [row for row in left_out if row["left_out"] == "missing_image"]
        missing = sorted({row["image"] for row in without_image})
        if len(without_image) > len(rows):
            raise LatError(f"Most rows name images that are not in {self.path}: {some(missing)}.")
        if not missing:
            return []
        return [f"Missing images: {len(missing):,}, so {len(without_image):,} rows are left out: {some(missing, 20)}."]


def _mark_incomplete(found: TableFiles) -> list[str]:
    """Marks the rows that lack a cell as left out, and returns notes that name their lines.

    Test questions need no answer, unless others have one: a score must cover all the questions of its split.
    """
    rows = (row for table in found.tables for row in table.rows)
    test_has_answers = any(row["split"] == "test" and row.get("answers") for row in rows)
    notes = []
    for table in found.tables:
        text = table.kind.removesuffix("s")
        places = defaultdict(list)
        for row in table.rows:
            needs_answer = text == "question" and (row["split"] != "test" or test_has_answers)
            if not row[text] or not row["image"]:
                row["left_out"] = "empty_cell"
                places[text if row["image"] else "image"].append(table.place(row))
            elif needs_answer and not row["answers"]:
                row["left_out"] = "no_answer"
                places["answer"].append(table.place(row))
        for role, each in places.items():
            if role not in table.columns and any(row["split"] != "test" for row in table.rows):
                raise LatError(
                    f"{table.name} has no column of answers. Name it with `columns: {{answer: NAME}}`, or mark "
                    f"the file as test with `splits: {{{table.path.name}: test}}`."
                )
            notes.append(f"Left out of {found.name_of(table)}, with no {role}: {some(each, 10)}.")
    return notes


def _note_unmarked_counts(questions: list[Row]) -> list[str]:
    """For data with no counting questions, which may be asked in other words or another language."""
    answers = [row["answer"] for row in questions if row.get("answer_type") not in (None, "yes/no")]
    counts = {answer for answer in set(answers) if typed_count(answer) is not None}
    if not counts:
        return []
    return [
        f'{sum(answer in counts for answer in answers):,} answers are numbers, but no question says "how many". '
        "To train counting models, give the words that mark a counting question, as in `counting_phrases: [combien]`."
    ]
