"""Counting a row once when it stands in several files."""

from collections.abc import Hashable
from functools import cache

from .formats.examples import ExampleTable
from .questions import wording

# A repeated row stays in the latest of its splits, so that no scored row is trained on.
SPLIT_RANKS = {None: 0, "train": 1, "val": 2, "test": 3}


def drop_repeated_rows(tables: list[ExampleTable]) -> list[str]:
    """Returns notes. Repeats within one table stay, since they may be annotators who agree."""
    notes = []
    for kind in ("questions", "captions"):
        alike = [table for table in tables if table.kind == kind]
        if len(alike) > 1 and (dropped := _drop_repeats(alike)):
            notes.append(f"{dropped:,} rows of {kind} also stand in another file, and count once.")
    return notes


def _drop_repeats(tables: list[ExampleTable]) -> int:
    has_ids = all("question_id" in table.columns for table in tables)
    keys = {table: _row_keys(table, has_ids) for table in tables}
    best_ranks: dict[Hashable, int] = {}
    owners: dict[Hashable, ExampleTable] = {}
    for table in tables:
        for key, row in zip(keys[table], table.rows, strict=True):
            if SPLIT_RANKS[row["split"]] > best_ranks.get(key, -1):
                best_ranks[key], owners[key] = SPLIT_RANKS[row["split"]], table
    dropped = 0
    for table in tables:
        table.rows = [row for key, row in zip(keys[table], table.rows, strict=True) if owners[key] is table]
        dropped += len(keys[table]) - len(table.rows)
    return dropped


def _row_keys(table: ExampleTable, with_id: bool) -> list[Hashable]:
    if table.kind == "captions":
        return [(row["image"], row["caption"]) for row in table.rows]
    wording_of = cache(wording)
    return [
        (row["image"], wording_of(row["question"]), str(row.get("question_id")) if with_id else "", *row["answers"])
        for row in table.rows
    ]
