"""Recognising train, val and test in cells, and in the names of files and folders."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "testdev"), "test"),
}
# VQA-RAD marks its split only by these values of `phrase_type`.
PHRASE_TYPES = {"freeform": "train", "para": "train", "test_freeform": "test", "test_para": "test"}
SPLIT_COLUMNS = {"set", "setname", "subset", "partition", "fold", "phase"}
MAX_SPLIT_VALUES = 8


@lru_cache(1024)
def parse_split(text: str) -> str | None:
    """`Train`, `val2014` and `test set` give `train`, `val` and `test`."""
    plain = unicodedata.normalize("NFKC", text).lower().strip(" .")
    return PHRASE_TYPES.get(plain) or SPLIT_WORDS.get(re.sub(r"[\W_]*(set|[0-9]{4})$", "", plain))


def name_words(name: str) -> list[str]:
    """`Flickr_8k.devImages` gives flickr, k, dev and images."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return re.findall("[a-z]+", spaced.replace("test-dev", "testdev"))


def split_in_name(name: str) -> str | None:
    """The split of `qa_train.csv` or `valset.json`. None if the name has none, or several."""
    splits = set(map(parse_split, set(name_words(name)) - PHRASE_TYPES.keys())) - {None}
    return splits.pop() if len(splits) == 1 else None


def split_in_folders(path: str) -> str | None:
    """The split that the first such folder is named after: `images/val2014/a.jpg` gives `val`."""
    return next(filter(None, map(parse_split, path.split("/")[:-1])), None)


def holds_splits(heading: str, cells: Sequence[Any]) -> bool:
    """Whether a column under another heading than `split` is one."""
    if heading in SPLIT_COLUMNS:
        return any(map(parse_split, _distinct_texts(cells, len(cells))))
    # A column of categories may have "train" among them, and one of free text may have "test" too.
    texts = _distinct_texts(cells, MAX_SPLIT_VALUES + 1)
    return len(texts) <= MAX_SPLIT_VALUES and len(set(map(parse_split, texts)) - {None}) > 1


def _distinct_texts(cells: Iterable[Any], most: int) -> set[str]:
    texts: set[str] = set()
    for cell in cells:
        if isinstance(cell, str) and cell.strip():
            texts.add(cell.strip().lower())
            if len(texts) == most:
                break
    return texts
