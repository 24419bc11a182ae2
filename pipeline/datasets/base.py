"""What every data set takes and gives."""

from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path

from pydantic import Field

from ..config.settings import Entry
from ..io.files import hash_remembered, list_files
from ..io.image_ids import check_names
from ..runtime.errors import LatError, some
from ..store.tables import Tables
from ..words.answers import normalise
from ..words.text import MAX_WORDS, has_fit_length, tokenize


class DatasetSettings(Entry, ABC):
    """A data set's file subclasses this as `Settings`."""

    path: str = Field(min_length=1)
    skip_unreadable: bool = False  # whether images that can't be read are left out, with their examples

    def sources(self) -> object:
        """Whatever decides the tables, beyond the settings and the code."""
        path = Path(self.path)
        return hash_remembered([path / name for name in list_files(path)] if path.is_dir() else [path])

    @abstractmethod
    def read(self, files: dict[str, str], out: Path) -> Tables:
        """`files` maps each file under `path` to its content hash. Generated images belong under `out`."""


def check_tables(tables: Tables) -> None:
    """Refuses what would give a wrong score, or fail only after hours of extraction."""
    check_names(tables.images)
    keys = Counter((row["source"], row["question_id"]) for row in tables.questions)
    if repeated := [f"{source} {number}" for (source, number), times in keys.items() if times > 1]:
        raise LatError(f"These question ids appear more than once: {some(repeated)}.")
    if unfit := [row["question_id"] for row in tables.questions if not has_fit_length(row["question"])]:
        raise LatError(f"A question must have 1 to {MAX_WORDS} words. Mend the questions with ids {some(unfit)}.")
    splits = Counter(image for image, _ in {(row["image"], row["split"]) for row in tables.captions})
    if shared := sorted(image for image, count in splits.items() if count > 1):
        raise LatError(f"These images have captions in more than one split: {some(shared)}.")
    if wordy := [row["image"] for row in tables.captions if len(tokenize(row["caption"])) > MAX_WORDS]:
        raise LatError(f"A caption may have up to {MAX_WORDS} words. Shorten those of {some(wordy)}.")


def describe_tables(tables: Tables) -> str:
    def by_split(rows: list[dict], column: str) -> str:
        counts = Counter(row[column] for row in rows if row.get(column))
        return ", ".join(f"{count:,} {split}" for split, count in counts.items()) or "none"

    trained = {row.get("answer") for row in tables.questions if row["split"] == "train"}
    forms = set(map(normalise, filter(None, trained)))
    held_out = Counter(row["answer"] for row in tables.questions if row["split"] != "train" and row.get("answer"))
    covered = sum(count for answer, count in held_out.items() if normalise(answer) in forms)
    coverage = (
        f"Answer coverage: {covered / held_out.total():.0%} of val and test answers occur in train\n"
        if forms and held_out
        else ""
    )
    return (
        f"{len(tables.images):,} {'generated ' * tables.generated}images\n"
        f"Questions: {by_split(tables.questions, 'split')}\n"
        f"{coverage}"
        f"Counting questions: {by_split(tables.questions, 'count_split')}\n"
        f"Captions: {by_split(tables.captions, 'split')}"
    )
