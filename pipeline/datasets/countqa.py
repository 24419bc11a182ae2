"""Count-QA: a test set of listed questions from VQA v1's val or COCO-QA's test. The user supplies the list."""

from pathlib import Path
from typing import Literal

from ..runtime.errors import LatError
from ..store.tables import Row
from .cocoqa import read_published_cocoqa
from .downloads.origins import Origins
from .downloads.pictures import TRAIN, VAL
from .formats import howmanyqa
from .formats.records import is_id
from .formats.text import read_lines
from .published import PublishedSettings, read_published_vqa


class Settings(PublishedSettings):
    of: Literal["vqa_v1", "cocoqa"]
    ids: str | None = None

    def require(self) -> None:
        if not self.ids or not Path(self.ids).expanduser().is_file():
            raise LatError(
                "Count-QA's lists are not downloaded. Set `ids` to a text file with one question id per line."
            )

    def needs(self) -> list[str]:
        return [self.of, TRAIN, VAL]

    def rows(self, origins: Origins) -> list[Row]:
        path = Path(self.ids or "").expanduser()
        rows = read_published_cocoqa(origins, "test") if self.of == "cocoqa" else read_published_vqa(origins, 1, "val")
        splits = {(rows[0]["source"], number): "test" for number in read_ids(path)}
        howmanyqa.mark_listed(rows, splits, path)
        return [row | {"split": "test"} for row in rows if (row["source"], row["question_id"]) in splits]


def read_ids(path: Path) -> list[int]:
    """Reads one id per line. Blank lines, and a heading above the first id, are skipped."""
    ids: list[int] = []
    for number, line in enumerate(read_lines(path), 1):
        if is_id(cell := line.strip(' \t,;"')):
            ids.append(int(cell))
        elif cell and (ids or not cell[0].isalpha()):
            raise LatError(f"{path}, line {number}: {line[:40]!r} is not one question id.")
    if not ids:
        raise LatError(f"{path} should have one question id per line, and has none.")
    return ids
