"""Cutting questions, captions and class names into words."""

import re
import unicodedata

MAX_WORDS = 100

_WORD = re.compile(r"(?<=\w)'s\b|[^\W_]+(?:'(?!s\b)[^\W_]+)*")
_IRREGULAR = {"people", "children", "sheep", "fish", "deer", "cattle", "feet", "teeth", "mice", "geese", "oxen", "skis"}
_NOT_NOUNS = {"does", "has", "was", "its", "yes", "appears", "shows"}


def tokenize(text: str) -> list[str]:
    """Lower-case runs of letters and digits. `'s` is a word of its own; other contractions stay whole."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def is_plural(word: str) -> bool:
    """By its spelling alone."""
    regular = len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word in _IRREGULAR or word.endswith("men") or (regular and word not in _NOT_NOUNS)


def has_fit_length(text: str) -> bool:
    return 0 < len(tokenize(text)) <= MAX_WORDS


def label_words(label: str) -> list[str]:
    """The words of a class name's first alias: `television,tv` is `television`."""
    return tokenize(label.split(",")[0])
