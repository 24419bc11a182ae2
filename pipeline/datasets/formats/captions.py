"""Caption files that name their images by id, as COCO's and Karpathy's do."""

from pathlib import Path

from ...runtime.errors import LatError
from ...store.tables import Row
from .examples import read_kind


def read_captions(path: Path, split: str | None = None) -> list[Row]:
    """Rows of the captions table, without `image`. Unless a `split` is given, each row must have its own."""
    rows = []
    for table in read_kind(path, "captions"):
        for row in table.rows:
            caption = {"image_id": row.get("image_id", row["image"]), "caption": row["caption"]}
            caption["split"] = split or row["split"]
            if caption["image_id"] == "" or not caption["split"]:
                raise LatError(f"{path}, {table.place(row)} has no image or no split.")
            rows.append(caption if caption["caption"] else caption | {"left_out": "empty_cell"})
    return rows
