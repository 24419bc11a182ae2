"""Splitting questions, captions and class names into words."""

import re
import unicodedata
from collections.abc import Iterable

import regex

MAX_WORDS = 100

# Combining marks, such as Hindi's vowel signs, and the joiners that Persian uses are part of a word.
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*"
_WORD_PATTERN = r"(?<=\w)'s\b|{0}(?:'(?!s\b){0})*"
_WORD = regex.compile(_WORD_PATTERN.format(_LETTERS))
_ASCII_WORD = re.compile(_WORD_PATTERN.format("[a-z0-9]+"))  # the same words, found several times faster
_UNICODE_BOUNDARY = regex.compile(r"\b", regex.V1 | regex.WORD)
_NON_LATIN_LETTER = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]", regex.V1)

_IRREGULAR = {"people", "children", "sheep", "fish", "deer", "cattle", "feet", "teeth", "mice", "geese", "oxen", "skis"}
_NOT_NOUNS = {"does", "has", "was", "its", "yes", "appears", "shows"}


def tokenize(text: str) -> list[str]:
    """Lower-case runs of letters and digits. `'s` is a word of its own, and other contractions stay whole.

    Other scripts are split at Unicode's word boundaries, which give one token for each Chinese character.
    """
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if text.isascii():
        return _ASCII_WORD.findall(text)
    words: list[str] = []
    for run in _WORD.findall(text):
        words += filter(_WORD.search, _UNICODE_BOUNDARY.split(run)) if non_latin_letters(run) else [run]
    return words


def join_words(words: Iterable[str]) -> str:
    """Joins tokens with spaces, except in scripts that are written without them."""
    text, previous = "", ""
    for word in words:
        unspaced = non_latin_letters(previous + word) and tokenize(previous + word) == [previous, word]
        text += word if not previous or unspaced else f" {word}"
        previous = word
    return text


def non_latin_letters(text: str) -> int:
    return 0 if text.isascii() else len(_NON_LATIN_LETTER.findall(text))


def is_plural(word: str) -> bool:
    """Whether an English word is spelt like a plural noun."""
    regular = len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word in _IRREGULAR or word.endswith("men") or (regular and word not in _NOT_NOUNS)


def has_allowed_length(text: str) -> bool:
    return 0 < len(tokenize(text)) <= MAX_WORDS


def label_words(label: str) -> list[str]:
    """The words of a class name's first alias: `television,tv` gives `television`."""
    return tokenize(label.split(",")[0])
