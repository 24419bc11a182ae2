"""A folder of images with a `questions.csv`, a `captions.csv` or both. TSV and JSON Lines work too."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePosixPath

from ..io.image_files import is_box_file, is_image
from ..runtime.errors import LatError, some
from ..store.tables import Row, Tables, separate_left_out
from ..words.answers import canonical
from ..words.counting_questions import asks_how_many
from .base import DatasetSettings
from .counts import mark_by_wording
from .formats.sheets import Record, read_sheet
from .splits import assign_splits, parse_split

COLUMNS = {"questions": ("image", "question", "answer"), "captions": ("image", "caption")}
SPLIT_COLUMNS = {"set", "subset", "partition", "fold", "phase"}
MAX_SPLIT_VALUES = 8


class Settings(DatasetSettings):
    def read(self, files: dict[str, str], out: Path) -> Tables:
        sheets = find_sheets(files)
        if not sheets:
            raise LatError(f"{self.path} holds no questions.csv or captions.csv.")
        finder = ImageFinder(Path(self.path), files)
        notes: list[str] = []
        rows: list[Row] = []
        for kind, name in sheets.items():
            records = read_sheet(Path(self.path, name), COLUMNS[kind], ["split"])
            images = [finder.find(record) for record in records]
            splits = _given_splits(name, records, images, notes)
            for number, (record, image, split) in enumerate(zip(records, images, splits, strict=True), 1):
                row: Row = record.cells | {"split": split, "row": number}
                rows.append(row | ({"image": image} if image else {"left_out": "missing_image"}))

        rows, left_out = separate_left_out(rows)
        missing = sorted({row["image"] for row in left_out})
        if len(left_out) > len(rows):
            raise LatError(f"Most rows name images that are not in {self.path}: {some(missing)}.")
        if missing:
            notes.append(
                f"Missing images: {len(missing):,}, so {len(left_out):,} rows are left out: {some(missing, 20)}."
            )

        answers, captions = ([row for row in rows if kind in row] for kind in ("question", "caption"))
        counting = [row for row in answers if asks_how_many(row["question"])]
        hashes = {row["image"]: files[row["image"]] for row in rows}
        notes += assign_splits([answers, captions, counting], hashes)
        questions = _merge_annotators(answers)
        if len(questions) < len(answers):
            notes.append(
                f"Rows with the same image and question are annotators' answers: {len(answers):,} rows "
                f"give {len(questions):,} questions."
            )
        mark_by_wording(questions)
        boxes = {str(Path(self.path, name)): each for name, each in files.items() if is_box_file(name)}
        return Tables(
            Path(self.path), dict(sorted(hashes.items())), questions, captions, boxes, left_out=left_out, notes=notes
        )


def find_sheets(files: Iterable[str]) -> dict[str, str]:
    """The names of the questions file and the captions file, for those that exist."""
    found: dict[str, str] = {}
    for name in files:
        match = re.fullmatch(r"(questions|captions)\.(csv|tsv|jsonl)", PurePosixPath(name).name.lower())
        if match and found.setdefault(match[1], name) != name:
            raise LatError(f"Both {found[match[1]]} and {name} hold {match[1]}. Keep one.")
    return found


class ImageFinder:
    """A cell names an image by the end of its path, in any letter case, with or without its extension."""

    def __init__(self, folder: Path, files: Iterable[str]) -> None:
        self.files, self.prefix = set(files), _plain(folder.resolve().as_posix()) + "/"
        self.by_ending: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self.files):
            parts = _plain(name).split("/")
            for ending in ("/".join(parts[start:]) for start in range(len(parts))):
                # A file in an unknown format is found too, so that it is reported as unreadable and not as missing.
                self.by_ending[ending].append(name)
                if is_image(name):
                    self.by_ending[ending.rpartition(".")[0]].append(name)

    def find(self, record: Record) -> str | None:
        cell = record.cells["image"]
        if cell in self.files:
            return cell
        matches = self.by_ending.get(_plain(cell).removeprefix(self.prefix), [])
        if len(matches) > 1:
            raise LatError(f"{record.where}: {cell} could be any of {some(matches)}. Give more of its path.")
        return matches[0] if matches else None


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").removeprefix("./")


def _given_splits(sheet: str, records: list[Record], images: list[str | None], notes: list[str]) -> list[str | None]:
    """Each row's split, from the `split` column, a column of split names under another heading, or its folder."""
    cells = [record.cells.get("split", "") for record in records]
    if not any(cells) and (column := _find_split_column(sheet, records)):
        notes.append(f"The splits of {sheet} are taken from its column `{column}`.")
        cells = [str(record.other_cells.get(column) or "").strip() for record in records]
    if not any(cells):
        paths = [image or record.cells["image"] for image, record in zip(images, records, strict=True)]
        by_folder = [next(filter(None, map(parse_split, path.split("/")[:-1])), None) for path in paths]
        found = {split for split, image in zip(by_folder, images, strict=True) if image}
        if None not in found and len(found) > 1:
            notes.append(f"The splits of {sheet} are taken from the names of its images' folders.")
            return by_folder
    for record, cell in zip(records, cells, strict=True):
        if cell and not parse_split(cell):
            raise LatError(f"{record.where}: the split is {cell!r}, not train, val or test.")
    return list(map(parse_split, cells))


def _find_split_column(sheet: str, records: list[Record]) -> str | None:
    values: dict[str, set[str]] = defaultdict(set)
    for record in records:
        for column, cell in record.other_cells.items():
            if isinstance(cell, str) and cell.strip():
                values[column].add(cell.strip().lower())
    candidates = []
    for column, cells in values.items():
        splits = set(map(parse_split, cells)) - {None}
        # A column of categories may have "train" among them, and one of free text may have "test" too.
        has_several = len(splits) > 1 and len(cells) <= MAX_SPLIT_VALUES
        if has_several or (splits and column.strip().lower() in SPLIT_COLUMNS):
            candidates.append(column)
    if len(candidates) > 1:
        raise LatError(f"Several columns of {sheet} hold splits: {some(candidates)}. Name the one to use `split`.")
    return candidates[0] if candidates else None


def _merge_annotators(rows: list[Row]) -> list[Row]:
    """Rows with the same image, question and split become one question with several answers."""
    questions: dict[tuple[str, str, str], Row] = {}
    for row in rows:
        wording = " ".join(unicodedata.normalize("NFKC", row["question"]).casefold().split()).rstrip("? ")
        first: Row = row | {"source": "own", "question_id": row["row"], "answers": []}
        # A spreadsheet may show 2 as 2.00. Three zeros may be a thousand, so those stay.
        answer = re.sub(r"^([0-9]+)[.,]00?$", r"\1", row["answer"])
        questions.setdefault((row["image"], wording, row["split"]), first)["answers"].append(answer)

    form_of = cache(canonical)
    for question in questions.values():
        forms = list(map(form_of, question["answers"]))
        commonest = max(forms, key=forms.count)
        question["answer"] = question["answers"][forms.index(commonest)]
        is_number = commonest.isdecimal()
        question["answer_type"] = "yes/no" if commonest in ("yes", "no") else "number" if is_number else "other"
    return list(questions.values())
