"""Answering a file of questions. Each image is detected once, and the model runs in batches."""

import os
import tempfile
from functools import cache, cached_property
from pathlib import Path

from ..datasets.formats.examples import ReadingSettings, read_examples
from ..datasets.formats.sheet import describe_heading
from ..datasets.image_finder import ImageFinder
from ..io.files import list_files
from ..io.hashing import cached_hashes
from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.regions import RegionStore
from ..store.tables import Row, Tables
from ..training.inference import predict
from .inputs import build_loader
from .predictor import Predictor


def read_questions(path: Path, settings: ReadingSettings) -> list[Row]:
    """Each row's `question_id`, `image` and `question`. If the file gives no ids, they count the rows from 1."""
    if not path.is_file():
        raise LatError(f"{path} is not a file.")
    tables, other_titles = read_examples(path, settings)
    records: list[Row] = []
    for table in tables:
        if table.kind != "questions":
            other_titles.append(table.name)
            continue
        columns = [describe_heading(table.columns[role]) for role in ("image", "question")]
        say(f"{table.name}: {len(table.rows):,} rows, with images in {columns[0]} and questions in {columns[1]}.")
        if table.unwanted:
            say(f"`only` leaves out {table.unwanted:,} rows.")
        for row in table.rows:
            question_id = row.get("question_id", row.get("row_id", len(records) + 1))
            records.append({"question_id": question_id, "image": row["image"], "question": row["question"]})
    if not records:
        raise LatError(f"{path} holds no questions.")
    if other_titles:
        say(f"Not read, because they hold no questions: {some(other_titles)}.")
    return records


def answer_questions(predictor: Predictor, records: list[Row], folder: Path) -> None:
    """Gives every record its `answer`, or else None and an `error`. Without a store, the images are in `folder`."""
    images = _FolderImages(folder) if predictor.store is None else _StoredImages(predictor.store)
    find, check = cache(images.find), cache(predictor.check_question)
    rows: list[Row] = []
    for index, record in enumerate(records):
        record["answer"] = None
        try:
            check(record["question"])
            if not record["image"]:
                raise LatError("The row names no image.")
            row = {"source": "own", "question_id": index, "image": find(record["image"])}
            rows.append(row | {"question": record["question"], "answers": [], predictor.task.split_column: "test"})
        except LatError as error:
            record["error"] = str(error)
    if not rows:
        return

    hashes = cached_hashes(folder, sorted({row["image"] for row in rows})) if predictor.store is None else {}
    with tempfile.TemporaryDirectory() as scratch:
        loader = build_loader(predictor, Tables(folder, hashes, rows, [], skip_unreadable=True), Path(scratch))
        split = loader.split("test")
        answers = predict(predictor.model, loader, split)
    for index, answer in zip(split.examples["question_id"].to_pylist(), answers, strict=True):
        records[index]["answer"] = answer
    for record in records:
        if record["answer"] is None:
            record.setdefault("error", f"{record['image']} can't be read.")


class _StoredImages:
    def __init__(self, store: RegionStore) -> None:
        self.store = store

    def find(self, cell: str) -> str:
        """An imported store keeps the name, so that two images which share an id are noticed."""
        row = self.store.row(cell)
        return cell if self.store.is_imported else self.store.names[row]


class _FolderImages:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise LatError(f"{folder} is not a folder.")
        self.folder = folder

    def find(self, cell: str) -> str:
        """The image's path from the folder. The folder is searched only if the cell is not such a path itself."""
        if os.path.isfile(self.folder / cell):  # noqa: PTH113 - takes any text
            return os.path.relpath(cell, self.folder.resolve()) if Path(cell).is_absolute() else cell
        matches = self._finder.matches(cell)
        if not matches:
            raise LatError(f"{self.folder} has no image named {cell}. --images gives another folder.")
        if len(matches) > 1 and len(set(cached_hashes(self.folder, matches).values())) > 1:
            raise LatError(f"{cell} could be any of {some(matches)}. Give more of its path.")
        return matches[0]

    @cached_property
    def _finder(self) -> ImageFinder:
        # Names stand in for hashes, so that a large folder is not read for a few questions.
        return ImageFinder(self.folder, {name: name for name in list_files(self.folder)})
