"""Turning the bytes of a data file into text."""

import math
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from ...runtime.errors import LatError

# What Excel and Notepad write. Among more encodings than these, the library often picks a wrong one.
USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_ODDNESS = 0.2  # the library's default. Text that looks odder is taken to be in some other encoding


class UnknownEncoding(LatError):
    pass


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes, where: Path | str, encoding: str | None = None) -> Decoded:
    choices, threshold = ([encoding], math.inf) if encoding else (USUAL_ENCODINGS, MAX_ODDNESS)
    match = charset_normalizer.from_bytes(data, cp_isolation=choices, threshold=threshold).best()
    if match is None:
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise UnknownEncoding(f"{where} does not look like text in {expected}. Save it as UTF-8.")
    return Decoded(str(match), match.encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    return split_lines(decode(path.read_bytes(), path, encoding).text)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this does not split at a form feed or a Unicode separator inside a cell."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
