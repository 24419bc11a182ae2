"""The base class of data sets, and the checks that every data set must pass."""

from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path

from pydantic import Field

from ..config.settings import Entry
from ..io.hashing import hash_path
from ..io.image_ids import check_names
from ..runtime.errors import LatError, some
from ..store.tables import Tables
from ..words.text import MAX_WORDS, has_allowed_length, tokenize


class DatasetSettings(Entry, ABC):
    """A data set's file subclasses this as `Settings`."""

    path: str = Field(min_length=1)
    skip_unreadable: bool = False  # whether images that can't be read are left out, with their examples

    def file_hashes(self) -> dict[str, str]:
        """The content hashes of the files that the tables are made from. `read` receives them."""
        return hash_path(Path(self.path))

    @abstractmethod
    def read(self, files: dict[str, str], out: Path) -> Tables:
        """`files` maps each file under `path` to its content hash. Generated images belong under `out`."""


def check_tables(tables: Tables) -> None:
    """Refuses what would give a wrong score, or fail only after hours of extraction."""
    check_names(tables.images)
    keys = Counter((row["source"], row["question_id"]) for row in tables.questions)
    if repeated := [f"{source} {number}" for (source, number), times in keys.items() if times > 1]:
        raise LatError(f"These question ids appear more than once: {some(repeated)}.")
    if wrong_length := [row["question_id"] for row in tables.questions if not has_allowed_length(row["question"])]:
        raise LatError(f"A question must have 1 to {MAX_WORDS} words. Fix the questions with ids {some(wrong_length)}.")
    splits = Counter(image for image, _ in {(row["image"], row["split"]) for row in tables.captions})
    if shared := sorted(image for image, count in splits.items() if count > 1):
        raise LatError(f"These images have captions in more than one split: {some(shared)}.")
    if too_long := [row["image"] for row in tables.captions if len(tokenize(row["caption"])) > MAX_WORDS]:
        raise LatError(f"A caption may have up to {MAX_WORDS} words. Shorten those of {some(too_long)}.")
