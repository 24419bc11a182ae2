"""Published text files that have no heading: Flickr's token files, and DAQUAR's questions."""

import re
from pathlib import Path
from typing import Any

from ...runtime.errors import LatError
from .sheet import Sheet, sheet_from_rows

# 1000268201_693b08cb0e.jpg#0, a tab, and the caption.
TOKEN_LINE = re.compile(r"(?P<image>[^\t]+?)#[0-9]+(\s+(?P<caption>.*))?")
# "what is on the desk in the image3 ?". The words that only name the image are no part of the question.
DAQUAR_QUESTION = re.compile(r"(?P<question>.+?)( in| on| of)?( the| this)? ?(?P<image>image[0-9]+) ?\?")


def read_without_heading(path: Path, lines: list[str]) -> Sheet | None:
    """None if the first line is in neither layout."""
    filled = {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
    first = next(iter(filled.values()), "")
    if (token := TOKEN_LINE.fullmatch(first)) and token["caption"] and not first.startswith("#"):
        return _read_tokens(path, filled)
    if DAQUAR_QUESTION.fullmatch(first):
        return _read_daquar(path, filled)
    return None


def _read_tokens(path: Path, lines: dict[int, str]) -> Sheet:
    rows: dict[int, Any] = {}
    for number, line in lines.items():
        if line.count("\t") > 1:
            raise LatError(f"{path}, line {number} has more cells than an image and its caption.")
        match = TOKEN_LINE.fullmatch(line)
        rows[number] = match.group("image", "caption") if match else (line, "")
    return sheet_from_rows(("image", "caption"), rows, "line")


def _read_daquar(path: Path, lines: dict[int, str]) -> Sheet:
    """Each question has its answer on the next line."""
    rows: dict[int, Any] = {}
    question = None
    for number, line in lines.items():
        if match := DAQUAR_QUESTION.fullmatch(line):
            question = rows[number] = [match["image"], match["question"]]
        elif question:
            question.append(line)
            question = None
        else:
            raise LatError(f"{path}, line {number} should be a question that ends in its image, such as `image3 ?`.")
    return sheet_from_rows(("image", "question", "answer"), rows, "line")
