"""Splitting captions into the tokens that the official metrics count."""

import re
from pathlib import Path

import regex
from pycocoevalcap.tokenizer import ptbtokenizer

from ..words.text import non_latin_letters
from .java import Unavailable, run

JAR = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}

_CLITIC = re.compile(r"(?<=\w)(n't|'s|'re|'ve|'ll|'d|'m)\b|(?<=\bcan)(not)\b")
_TOKEN = regex.compile(r"(?:[a-z]\.){2,}|'(?:s|re|ve|ll|d|m)\b|\w+(?:(?:[-/'.]|(?<=\d)[,:](?=\d))\w+)*|[^\w\s\"]")


def official_tokens(captions: list[str]) -> list[str]:
    """By Stanford's PTB tokenizer, which takes a caption per line.

    pycocoevalcap's own wrapper replaces only one kind of line break, so any other shifts every later caption to the
    wrong image. It also writes into its own folder, and ignores a failure.
    """
    command = ["java", "-cp", str(JAR), "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    text = "".join(f"{' '.join(caption.split())}\n" for caption in captions)
    lines = run("tokenizer", command, text, len(captions)).split("\n")[:-1]
    if len(lines) != len(captions):
        raise Unavailable(f"it gave {len(lines):,} lines for {len(captions):,} captions")
    return [_without_punctuation(line.rstrip().split(" ")) for line in lines]


def approximate_tokens(captions: list[str]) -> list[str]:
    """The same tokens for nearly all English captions, with no Java."""
    split = (_TOKEN.findall(_CLITIC.sub(r" \1\2", caption.lower())) for caption in captions)
    return [_without_punctuation([BRACKETS.get(token, token) for token in tokens]) for tokens in split]


def _without_punctuation(tokens: list[str]) -> str:
    return " ".join(token for token in tokens if token not in ptbtokenizer.PUNCTUATIONS)


def is_in_another_script(caption: str) -> bool:
    """Whether most of its letters are not Latin. The official tokenizer would shred it, or leave it as one word."""
    return 2 * non_latin_letters(caption) > sum(map(str.isalpha, caption))
