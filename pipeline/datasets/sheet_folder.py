"""A folder of images with a `questions.csv`, a `captions.csv` or both. TSV and JSON Lines work too."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ..io.files import hash_json
from ..io.images import is_box_file, is_image
from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.tables import Row, Tables
from ..words.answers import normalise
from .base import DatasetSettings
from .formats import howmanyqa
from .formats.sheets import Record, read_sheet

COLUMNS = {"questions": ("image", "question", "answer"), "captions": ("image", "caption")}
SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
SPLIT_CYCLE = ("train", "val", "test", *["train"] * 7)


class Settings(DatasetSettings):
    def read(self, files: dict[str, str], out: Path) -> Tables:
        sheets = {
            kind: read_sheet(Path(self.path, name), COLUMNS[kind], ["split"])
            for kind, name in find_sheets(files).items()
        }
        if not sheets:
            raise LatError(f"{self.path} holds no questions.csv or captions.csv.")
        rows = dict(zip(sheets, self._with_images(list(sheets.values()), files), strict=True))
        questions, captions = rows.get("questions", []), rows.get("captions", [])
        used = {row["image"]: files[row["image"]] for row in questions + captions}
        _assign_splits(questions + captions, used)
        for row in questions:
            # A spreadsheet may show 2 as 2.00. Three zeros may be a thousand.
            row["answer"] = re.sub(r"^([0-9]+)[.,]00?$", r"\1", row["answer"])
            form = normalise(row["answer"])
            kind = "yes/no" if form in ("yes", "no") else "number" if form.isdecimal() else "other"
            row |= {"source": "own", "question_id": row["row"], "answers": [row["answer"]], "answer_type": kind}
        howmanyqa.mark_by_wording(questions)
        boxes = {str(Path(self.path, name)): each for name, each in files.items() if is_box_file(name)}
        return Tables(Path(self.path), dict(sorted(used.items())), questions, captions, boxes)

    def _with_images(self, sheets: list[list[Record]], files: Iterable[str]) -> list[list[Row]]:
        """A cell names an image by the end of its path, in any letter case, with or without its extension."""
        endings: dict[str, list[str]] = defaultdict(list)
        for name in filter(is_image, names := set(files)):
            parts = _plain(name).split("/")
            for ending in ("/".join(parts[start:]) for start in range(len(parts))):
                endings[ending].append(name)
                endings[ending.rpartition(".")[0]].append(name)
        found: list[list[Row]] = []
        missing = []
        top = _plain(Path(self.path).resolve().as_posix()) + "/"
        for sheet in sheets:
            found.append([])
            for number, (where, cells) in enumerate(sheet, 1):
                cell = cells["image"]
                matches = [cell] if cell in names else sorted(endings.get(_plain(cell).removeprefix(top), []))
                if len(matches) > 1:
                    raise LatError(f"{where}: {cell} could be any of {some(matches)}. Give more of its path.")
                if (split := cells.get("split", "").lower()) and split not in SPLIT_NAMES:
                    raise LatError(f"{where}: the split is {cells['split']!r}, not train, val or test.")
                if matches:
                    found[-1].append(cells | {"image": matches[0], "split": SPLIT_NAMES.get(split), "row": number})
                else:
                    missing.append(cell)
        names_missing = sorted(set(missing))
        if len(missing) > sum(map(len, found)):
            raise LatError(f"Most rows name images that are not in {self.path}: {some(names_missing)}.")
        left_out = f", so {len(missing):,} rows are left out: {some(names_missing, 20)}" if missing else ""
        say(f"Missing images: {len(names_missing):,}{left_out}")
        return found


def find_sheets(files: Iterable[str]) -> dict[str, str]:
    """The file of each kind that there is."""
    found: dict[str, str] = {}
    for name in files:
        match = re.fullmatch(r"(questions|captions)\.(csv|tsv|jsonl)", PurePosixPath(name).name.lower())
        if match and found.setdefault(match[1], name) != name:
            raise LatError(f"Both {found[match[1]]} and {name} hold {match[1]}. Keep one.")
    return found


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").removeprefix("./")


def _assign_splits(rows: list[Row], hashes: dict[str, str]) -> None:
    """Rows with none are split by picture, so that copies of one stay together. If val is lacking, train gives it."""
    given = {hashes[row["image"]]: row["split"] for row in rows if row["split"]}
    cycle = SPLIT_CYCLE
    if given and "val" not in {row["split"] for row in rows}:
        cycle = tuple(split.replace("test", "train") for split in SPLIT_CYCLE)
        tested = {hashes[row["image"]] for row in rows if row["split"] == "test"}
        for row in rows:
            row["split"] = row["split"] if hashes[row["image"]] in tested else None
        given = dict.fromkeys(tested, "test")
        say("No row is in val, so a tenth of the training images are.")
    free = sorted({hashes[row["image"]] for row in rows if not row["split"]} - given.keys(), key=hash_json)
    splits = {picture: cycle[place % len(cycle)] for place, picture in enumerate(free)} | given
    for row in rows:
        row["split"] = row["split"] or splits[hashes[row["image"]]]
