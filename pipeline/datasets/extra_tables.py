"""Recognising tables that are no part of the data set: copies, a model's results, and parts that papers do not use."""

from collections.abc import Iterator
from pathlib import Path

from .formats.examples import ExampleTable


def find_extra_tables(tables: list[ExampleTable]) -> dict[ExampleTable, str]:
    """Each extra table, with the reason. Rows must have their files as `image`, and their files' splits."""
    reasons: dict[ExampleTable, str] = {}
    for kind in ("questions", "captions"):
        for find in (_other_formats, _unanswered, _other_images, _without_split):
            remaining = [table for table in tables if table.kind == kind and table not in reasons]
            reasons.update(find(remaining))
    return reasons


def _other_formats(tables: list[ExampleTable]) -> Iterator[tuple[ExampleTable, str]]:
    first_paths: dict[tuple[Path, int], Path] = {}
    for table in tables:
        first = first_paths.setdefault((table.path.with_suffix(""), len(table.rows)), table.path)
        if first != table.path:
            yield table, f"{first.name} has as many rows, in another format"


def _unanswered(tables: list[ExampleTable]) -> Iterator[tuple[ExampleTable, str]]:
    answered = {table for table in tables if any(row.get("answers") for row in table.rows)}
    test_has_answers = any("test" in _splits(table) for table in answered)
    for table in tables:
        if table in answered or not answered:
            continue
        if _splits(table) != {"test"}:
            yield table, "questions with no answers, and not marked as test"
        elif test_has_answers:
            yield table, "questions with no answers, while another file has test questions with answers"


def _other_images(tables: list[ExampleTable]) -> Iterator[tuple[ExampleTable, str]]:
    """The table of one split stays even if its images are missing, so that its rows are counted as left out."""
    without_images = [table for table in tables if not _images(table)]
    if len(without_images) < len(tables):
        for table in without_images:
            if len(_splits(table)) != 1:
                yield table, "its rows name no image of this folder"


def _without_split(tables: list[ExampleTable]) -> Iterator[tuple[ExampleTable, str]]:
    with_splits = {table for table in tables if _splits(table)}
    has_train = any("train" in _splits(table) for table in with_splits)
    covered = {image for table in with_splits for image in _images(table)}
    for table in tables:
        if table in with_splits:
            continue
        images = _images(table)
        if has_train and len(images & covered) > len(images) / 2:
            yield table, "it gives no split, and most of its images are in the tables that do"


def _splits(table: ExampleTable) -> set[str]:
    return {row["split"] for row in table.rows if row["split"]}


def _images(table: ExampleTable) -> set[str]:
    return {row["image"] for row in table.rows if "left_out" not in row}
