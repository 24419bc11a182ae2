"""word2vec's binary format: a line with the counts, then each token, a space and its vector in float32."""

import re
from collections.abc import Container, Iterator
from typing import IO

import numpy as np

from ..runtime.errors import LatError

BLOCK_BYTES = 2**20
MAX_TOKEN_BYTES = 2**12


def is_binary_word2vec(head: bytes) -> bool:
    """The text format starts with the same line of counts, but its first token is followed by written numbers."""
    counts, _, rest = head.partition(b"\n")
    if not re.fullmatch(rb"[0-9]+ [0-9]+", counts):
        return False
    # A vector's bytes can by chance look like a short line of numbers, but hardly like as many as the width.
    width, first_line = int(counts.split()[1]), rest.lstrip().partition(b"\n")[0]
    numbers = first_line.split()[1:]
    return len(numbers) < width or not re.fullmatch(rb"[-+.eE0-9]+", b"".join(numbers[-width:]))


def read_binary_word2vec(
    where: str, stream: IO[bytes], width: int, wanted: Container[bytes]
) -> Iterator[tuple[bytes, np.ndarray]]:
    count, stated_width = map(int, stream.readline().split())
    if stated_width != width:
        raise LatError(f"{where} has word2vec vectors of {stated_width} numbers, and `width` is {width}.")
    vector_bytes = 4 * width
    block, start = b"", 0
    for number in range(1, count + 1):
        if len(block) - start < MAX_TOKEN_BYTES + vector_bytes:
            block, start = block[start:] + stream.read(BLOCK_BYTES + vector_bytes), 0
        space = block.find(b" ", start)
        end = space + 1 + vector_bytes
        if space < 0 or end > len(block):
            raise LatError(
                f"{where} starts as a word2vec file, and is damaged or ends at word {number:,} of {count:,}."
            )
        token = block[start:space].removeprefix(b"\n")  # some programs end each vector with a newline
        if token in wanted:
            vector = np.frombuffer(block, "<f4", width, space + 1)
            if not np.isfinite(vector).all():
                raise LatError(f"{where}, word {number:,} has a vector that is not finite.")
            yield token, vector
        start = end
    if (block[start:] + stream.read(BLOCK_BYTES)).strip():
        raise LatError(f"{where} starts as a word2vec file, and is damaged: it goes on after its {count:,} words.")
