"""Lists of class and attribute names."""

from pathlib import Path

from ..runtime.errors import LatError
from .downloads import fetch_file
from .hub import Weights

_GENOME = (
    "https://raw.githubusercontent.com/airsplay/py-bottom-up-attention/"
    "85ec9b77bb57c125d6d604305bb525d9f50692be/demo/data/genome/1600-400-20"
)
GENOME = {
    "classes": f"{_GENOME}/objects_vocab.txt#sha256=d985096938db111f585a311ff0a2ee90",
    "attributes": f"{_GENOME}/attributes_vocab.txt#sha256=19981b5a288f284c576545a21de78634",
}


def fetch_names(**sources: str | None) -> dict[str, Weights]:
    """The `classes` and `attributes` files that are set. `genome` stands for the bottom-up model's own list."""
    return {
        setting: fetch_file(GENOME[setting] if source == "genome" else source, setting)
        for setting, source in sources.items()
        if source
    }


def read_names(path: Path) -> list[str]:
    """One name per line, in the order of the ids."""
    try:
        names = [line.strip() for line in path.read_text(encoding="utf-8-sig").rstrip().splitlines()]
    except UnicodeDecodeError as error:
        raise LatError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from None
    if "" in names or not names:
        line = [*names, ""].index("") + 1
        raise LatError(f"{path}, line {line} is empty. Lines are ids, so give it a name or remove it.")
    return names
