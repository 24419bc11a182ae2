"""Train, val and test splits for data that comes with none, or with no val.

A picture's split follows from the hash of its content alone. So adding or removing pictures moves no other picture,
and copies of a picture stay together.
"""

from collections import Counter
from collections.abc import Sequence

from ..io.hashing import hash_json
from ..store.tables import SPLITS, Row

VAL_SHARE = TEST_SHARE = 0.1


def assign_splits(groups: Sequence[list[Row]], hashes: dict[str, str]) -> list[str]:
    """Gives every row a split, and returns notes on what was decided. `hashes` has each image's content hash.

    Each of the `groups` holds the rows of one task, which needs some in val. A row may be in several.
    """
    rows = [row for group in groups for row in group]
    given = {row["split"] for row in rows} - {None}
    splits = {hashes[row["image"]]: row["split"] for row in rows if row["split"]}
    tested = {hashes[row["image"]] for row in rows if row["split"] == "test"}
    notes = []

    if unsplit := {hashes[row["image"]] for row in rows} - splits.keys():
        may_be_test = "val" in given or not given
        splits |= {picture: _split_of(picture, may_be_test) for picture in unsplit}
    for row in rows:
        row["split"] = row["split"] or splits[hashes[row["image"]]]

    def move_to_val(pictures: set[str]) -> None:
        splits.update(dict.fromkeys(pictures, "val"))
        for row in rows:
            if row["split"] == "train" and hashes[row["image"]] in pictures:
                row["split"] = "val"

    def train_pictures(group: list[Row]) -> set[str]:
        return {hashes[row["image"]] for row in group if row["split"] == "train"} - tested

    training, moved = train_pictures(rows), set()
    if given and "val" not in given:
        move_to_val(moved := {picture for picture in training if _position(picture) < VAL_SHARE})
    for group in groups:  # a small data set may have no picture whose hash falls in val
        candidates = train_pictures(group)
        if len(candidates) > 1 and all(row["split"] != "val" for row in group):
            move_to_val(first := {min(candidates, key=_position)})
            moved |= first

    if unsplit:
        sizes = Counter(splits[picture] for picture in unsplit)
        listing = ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS)
        notes.append(f"No split is given for {len(unsplit):,} pictures, so LAT split them by content: {listing}.")
    if moved - unsplit:
        share = f"{len(moved - unsplit):,} of the {len(training - unsplit):,} training pictures"
        notes.append(f"A task has no val rows, so LAT moved {share} to val.")
    return notes


def _position(picture: str) -> float:
    """A number from 0 to 1, uniform over pictures."""
    return int(hash_json(picture)[:12], 16) / 16**12


def _split_of(picture: str, may_be_test: bool) -> str:
    position = _position(picture)
    if position < VAL_SHARE:
        return "val"
    return "test" if may_be_test and position >= 1 - TEST_SHARE else "train"
