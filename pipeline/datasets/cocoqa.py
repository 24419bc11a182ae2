"""Toronto COCO-QA: four text files, aligned by line. A question's id is its line's number, from 0."""

from pathlib import Path

from ..runtime.errors import LatError
from ..store.tables import Row
from .downloads.origins import Origins
from .downloads.pictures import TRAIN, VAL
from .formats.howmanyqa import voted_count
from .formats.records import is_id
from .formats.text import read_lines
from .published import PublishedSettings, hold_out

FILES = ("img_ids.txt", "questions.txt", "answers.txt", "types.txt")
TYPES = {"0": "object", "1": "number", "2": "color", "3": "location"}


class Settings(PublishedSettings):
    def needs(self) -> list[str]:
        return ["cocoqa", TRAIN, VAL]

    def rows(self, origins: Origins) -> list[Row]:
        return hold_out(read_published_cocoqa(origins, "train")) + read_published_cocoqa(origins, "test")


def read_published_cocoqa(origins: Origins, part: str) -> list[Row]:
    return read_cocoqa(origins.find("cocoqa", f"{part}/{FILES[0]}").parent, part)


def read_cocoqa(folder: Path, part: str) -> list[Row]:
    columns = [[line.strip() for line in read_lines(folder / name)] for name in FILES]
    for lines in columns:
        while lines and not lines[-1]:
            lines.pop()
    if len(set(map(len, columns))) > 1:
        counts = ", ".join(f"{name} {len(lines):,}" for name, lines in zip(FILES, columns, strict=True))
        raise LatError(f"The files of {folder} should have as many lines as each other: {counts}.")
    rows = []
    for number, (image, question, answer, kind) in enumerate(zip(*columns, strict=True)):
        if not is_id(image) or kind not in TYPES:
            raise LatError(
                f"{folder}, line {number + 1}: {image[:40]!r} is not an image id, or {kind!r} is not a type."
            )
        row: Row = {"source": f"cocoqa_{part}", "question_id": number, "image_id": int(image), "question": question}
        row |= {"split": part, "answers": [answer], "answer": answer, "question_type": TYPES[kind]}
        row["answer_type"] = "number" if TYPES[kind] == "number" else "other"
        if TYPES[kind] == "number" and (count := voted_count([answer])) is not None:
            row |= {"count": count, "count_split": part}
        rows.append(row)
    return rows
