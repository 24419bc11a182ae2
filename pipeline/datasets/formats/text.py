"""Turning the bytes of a data file into text."""

from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from ...runtime.errors import LatError

WINDOWS = "cp1252"
# What Excel and Notepad write. Among more encodings than these, the library often picks a wrong one.
ENCODINGS = ["utf_8", "utf_16", WINDOWS]


class UnknownEncoding(LatError):
    pass


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes, where: Path | str) -> Decoded:
    matches = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    if not matches:
        raise UnknownEncoding(f"{where} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    # Almost any bytes are valid Windows-1252, so it comes last.
    match = min(matches, key=lambda each: each.encoding == WINDOWS)
    return Decoded(str(match), match.encoding)


def read_lines(path: Path) -> list[str]:
    return split_lines(decode(path.read_bytes(), path).text)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this does not split at a form feed or a Unicode separator inside a cell."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
