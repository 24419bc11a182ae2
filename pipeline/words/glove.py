"""GloVe's text format, a token and then its numbers, and word2vec's binary one. Plain, gzipped or zipped."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import torch
from pydantic import Field

from ..io.archives import lines, naming_damage, streams
from ..io.downloads import fetch_file
from ..io.file_formats import describe_format, is_binary
from ..io.hub import Weights
from ..runtime.errors import LatError, some
from .base import PretrainedSettings
from .word2vec import is_binary_word2vec, read_binary_word2vec

MAX_LINE_BYTES = 2**20


class Settings(PretrainedSettings):
    words_per_task = None  # one task for all words, because every task reads the whole file

    width: int = Field(300, ge=1)

    def fetch(self) -> Weights:
        return fetch_file(self.weights, "weights")

    def load(self, weights: Weights, device: torch.device) -> "Glove":
        return Glove(weights.path, self.width)


class Glove:
    def __init__(self, path: Path, width: int) -> None:
        self.path, self.width = path, width

    def encode(self, words: list[str]) -> np.ndarray:
        """The vectors as published. Only the wanted lines are parsed, and a token's first line counts."""
        vectors = np.zeros((len(words), self.width), np.float32)
        wanted = {word.encode(): row for row, word in enumerate(words)}
        for where, stream in streams(self.path, self._member):
            with naming_damage(where):
                head = stream.peek(MAX_LINE_BYTES)
                if is_binary_word2vec(head):
                    found = read_binary_word2vec(where, stream, self.width, wanted)
                elif is_binary(head.partition(b" ")[0]):
                    raise LatError(f"{where} is {describe_format(head)}. Give GloVe's or word2vec's format.")
                else:
                    found = self._read_text(where, stream, wanted)
                for token, vector in found:
                    vectors[wanted.pop(token)] = vector
        if not vectors.any():
            raise LatError(f"{self.path} has a vector for none of the words, such as {some(words, 3)}.")
        return vectors

    def _read_text(self, where: str, stream: IO[bytes], wanted: dict[bytes, int]) -> Iterator[tuple[bytes, np.ndarray]]:
        starts = {word.partition(b" ")[0] for word in wanted}
        width_checked = False
        for number, line in lines(where, stream, MAX_LINE_BYTES):
            if not width_checked:
                width_checked = self._check_width(line, where)
            if width_checked and line[: line.find(b" ")] in starts:
                # Split from the right, because a few of 840B's tokens hold spaces.
                token, *numbers = line.rstrip().rsplit(b" ", self.width)
                if token in wanted:
                    yield token, self._parse(numbers, where, number)

    def _member(self, names: list[str]) -> list[str]:
        chosen = names if len(names) == 1 else [name for name in names if name.endswith(f".{self.width}d.txt")]
        if len(chosen) != 1:
            raise LatError(f"{self.path} should hold one file named *.{self.width}d.txt. It holds: {some(names)}.")
        return chosen

    def _check_width(self, line: bytes, where: str) -> bool:
        """Checks a line's width. Returns False for the header line that word2vec's text format starts with."""
        fields = line.rstrip().split(b" ")
        if len(fields) == 2 and all(map(bytes.isdigit, fields)):
            return False
        if len(fields) - 1 != self.width:
            raise LatError(f"{where} starts with {len(fields) - 1} numbers after a space, and `width` is {self.width}.")
        return True

    def _parse(self, numbers: list[bytes], where: str, line: int) -> np.ndarray:
        try:
            vector = np.array(numbers, np.float32)
            if len(vector) == self.width and np.isfinite(vector).all():
                return vector
        except ValueError:
            pass
        raise LatError(f"{where}, line {line} is not a token and {self.width} numbers.")
