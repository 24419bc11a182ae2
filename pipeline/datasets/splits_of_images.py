"""Splits for a table that gives none, from lists of images or from the folders that its images are in."""

from ..runtime.errors import LatError, some
from .formats.examples import ExampleTable
from .formats.split_names import split_in_folders
from .table_files import TableFiles


def complete_splits(table: ExampleTable, found: TableFiles) -> list[str]:
    """Returns a note on where the table's splits come from, unless that is plain."""
    if any(row["split"] for row in table.rows):
        column = table.columns.get("split", ["split"])[0]
        origin = None if column.strip().lower() == "split" else f"its column `{column}`"
    elif found.image_lists:
        _split_by_lists(table, found.image_lists)
        origin = some(list(found.image_lists))
    else:
        origin = "the names of its images' folders" if _split_by_folders(table) else None
    return [f"The splits of {found.name_of(table)} are taken from {origin}."] if origin else []


def _split_by_lists(table: ExampleTable, image_lists: dict[str, tuple[str, set[str]]]) -> None:
    listed: dict[str, str] = {}
    for name, (split, images) in image_lists.items():
        if shared := sorted(image for image in images if listed.get(image, split) != split):
            raise LatError(f"{name} lists images that are also in another split's list: {some(shared)}.")
        listed |= dict.fromkeys(images, split)
    has_train = "train" in listed.values()
    for row in table.rows:
        row["split"] = listed.get(row["image"])
        if has_train and not row["split"]:  # adding it to a split would change a published data set
            row.setdefault("left_out", "unlisted_image")


def _split_by_folders(table: ExampleTable) -> bool:
    """Whether the folders give splits. They do not if all images are in one, such as COCO's val2014."""
    by_folder = {image: split_in_folders(image) for image in {row["image"] for row in table.rows}}
    splits = {by_folder[row["image"]] for row in table.rows if "left_out" not in row}
    if None in splits or len(splits) < 2:
        return False
    for row in table.rows:
        row["split"] = by_folder[row["image"]]
    return True
