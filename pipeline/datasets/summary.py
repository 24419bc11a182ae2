"""What `prepare` says about a data set, and records for the metrics and the report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..io.files import read_json, write_json
from ..runtime.errors import some
from ..store.tables import MAX_COUNT, SPLITS, Row, Tables
from ..words.counting_questions import asks_how_many
from ..words.text import MAX_WORDS

NO_SPLIT = "no_split"  # for a row that is left out before it gets a split
REASONS = {
    "missing_image": "the image is missing",
    "unreadable_image": "the image can't be read",
    "unlisted_image": "the image is in no split's list",
    "empty_cell": "the image, question or caption is not given",
    "no_answer": "no answer is given",
    "no_count": "the answer is not a count",
    "count_too_large": f"the count is over {MAX_COUNT}",
    "question_length": f"the question has no words or more than {MAX_WORDS}",
}


def write_summary(tables: Tables, folder: Path) -> None:
    write_json(folder / "summary.json", {"left_out": count_left_out(tables), "notes": tables.notes})


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    return read_json(path) if path.is_file() else {"left_out": {}, "notes": []}


def count_left_out(tables: Tables) -> dict[str, dict[str, dict[str, int]]]:
    """The numbers of rows that are left out of `questions`, `counting` and `captions`, by split and reason."""
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in tables.left_out:
        split = row.get("split") or NO_SPLIT
        counts["captions" if "caption" in row else "questions"][split][row["left_out"]] += 1
        if "count_left_out" in row or asks_how_many(row.get("question", "")):
            counts["counting"][split][row["left_out"]] += 1
    for row in tables.questions:
        if reason := row.get("count_left_out"):
            counts["counting"][row["split"]][reason] += 1
    return {kind: {split: dict(reasons) for split, reasons in splits.items()} for kind, splits in counts.items()}


def describe_reasons(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} because {REASONS[reason]}" for reason, count in counts.items() if reason in REASONS)


def describe_tables(tables: Tables) -> str:
    lines = [
        f"{len(tables.images):,} {'generated ' if tables.generated else ''}images",
        f"Questions: {_by_split(tables.questions, 'split')}",
        f"Counting questions: {_by_split(tables.questions, 'count_split')}",
        f"Captions: {_by_split(tables.captions, 'split')}",
        *_shared_pictures(tables),
        *tables.notes,
    ]
    for kind, splits in count_left_out(tables).items():
        for split, reasons in splits.items():
            lines.append(f"Left out of {kind}, {split.replace('_', ' ')}: {describe_reasons(reasons)}.")
    if uncounted := [row for row in tables.questions if "count_left_out" in row]:
        answers = sorted({repr(row.get("answer") or row["answers"][0]) for row in uncounted})
        lines.append(f"Answers that are not a count from 0 to {MAX_COUNT}: {some(answers, 10)}.")
    return "\n".join(lines)


def _by_split(rows: list[Row], column: str) -> str:
    counts = Counter(row.get(column) for row in rows)
    return ", ".join(f"{counts[split]:,} {split}" for split in SPLITS if counts[split]) or "none"


def _shared_pictures(tables: Tables) -> Iterator[str]:
    """Pictures are compared by content, so a copy under another name counts. Each task has its own train split."""
    for kind, rows in {"questions": tables.questions, "captions": tables.captions}.items():
        pictures = defaultdict(set)
        for row in rows:
            pictures[row["split"]].add(tables.images.get(row["image"], row["image"]))
        for split in ("val", "test"):
            if pictures[split] and pictures["train"]:
                shared = len(pictures[split] & pictures["train"])
                if shared or split == "test":
                    yield f"{shared:,} of the {len(pictures[split]):,} {split} pictures with {kind} are also in train."
