"""HowMany-QA: lists of the counting questions of VQA v2 and Visual Genome, and the rule that gives each its count."""

from collections import Counter
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

from ...io.archives import opened_zip
from ...runtime.errors import LatError, some
from ...store.tables import GENOME, MAX_COUNT, Row
from ...words.text import tokenize
from ..counts import COUNTS
from .records import parse_records, read_records

MEMBER = "HowMany-QA/question_ids.json"
MAX_MEMBER_BYTES = 2**26


class Train(TypedDict):
    vqa: list[int]
    visual_genome: NotRequired[list[int]]


class IdFile(TypedDict):
    train: Train
    dev: list[int]
    test: list[int]


def read_splits(path: Path) -> dict[tuple[str, int], str]:
    """The split of each (source, question id), from `question_ids.json` or the published zip."""
    what = "HowMany-QA's id file"
    lists = parse_records(_unzip(path), IdFile, path, what) if _is_zip(path) else read_records(path, IdFile, what)
    splits: dict[tuple[str, int], str] = {}
    for source, split, numbers in (
        ("vqa", "train", lists["train"]["vqa"]),
        (GENOME, "train", lists["train"].get("visual_genome", [])),
        ("vqa", "val", lists["dev"]),
        ("vqa", "test", lists["test"]),
    ):
        if shared := [number for number in numbers if splits.setdefault((source, number), split) != split]:
            raise LatError(f"{path} lists these questions in two splits: {some(shared)}.")
    return splits


def voted_count(answers: list[str]) -> int | None:
    """The whole number from 0 to 20 that most answers give, the smaller on a tie."""
    words = (answer.strip().removesuffix(".").lower() for answer in answers)
    votes = Counter(COUNTS[word] for word in words if word in COUNTS)
    return min(votes, key=lambda count: (-votes[count], count), default=None)


def written_count(answers: list[str]) -> int | None:
    """The first count in Genome's one answer, which is free text such as "3 or 4."."""
    return next((COUNTS[word] for word in tokenize(answers[0]) if word in COUNTS), None)


def mark_listed(questions: list[Row], splits: dict[tuple[str, int], str], path: Path) -> None:
    """Gives the listed questions their count and counting split. A Genome answer may hold no count."""
    rows = {(row["source"], row["question_id"]): row for row in questions}
    if absent := [key[1] for key in splits if key not in rows]:
        raise LatError(f"{path} lists {len(absent):,} questions that no question file holds: {some(absent)}.")
    counts = {key: (written_count if key[0] == GENOME else voted_count)(rows[key]["answers"]) for key in splits}
    if uncounted := [key[1] for key, count in counts.items() if count is None and key[0] != GENOME]:
        raise LatError(f"{path} lists questions with no answer from 0 to {MAX_COUNT}: {some(uncounted)}.")
    for key, count in counts.items():
        if count is not None:
            rows[key] |= {"count": count, "count_split": splits[key]}
        else:
            rows[key]["count_left_out"] = "no_count"
            rows[key].setdefault("split", splits[key])


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _unzip(path: Path) -> bytes:
    with opened_zip(path) as archive:
        if MEMBER not in archive.namelist():
            raise LatError(f"{path} is not a whole zip file that holds {MEMBER}.")
        if archive.getinfo(MEMBER).file_size > MAX_MEMBER_BYTES:
            raise LatError(f"{MEMBER} in {path} is over the limit of {MAX_MEMBER_BYTES:,} bytes.")
        return archive.read(MEMBER)
