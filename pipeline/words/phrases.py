"""The phrases of an English question that a text tower encodes: what is counted, with and without its qualifiers."""

from itertools import takewhile
from typing import NamedTuple

from .counting_questions import AFTER_SUBJECT, DETERMINERS, after_count_phrase, counted_phrase, singular
from .text import is_plural, join_words, tokenize

PHRASES_PER_QUESTION = 4

# "Kinds of fruit" are counted by looking for fruit.
_KINDS = {"kinds", "kind", "types", "type", "species", "varieties", "sorts", "breeds"}
_EMPTY_ADJECTIVES = {"different", "total", "visible", "separate", "individual", "distinct"}
_PICTURE = {"picture", "photo", "photograph", "image", "scene", "shot", "pic", "frame", "view"}
_LINKING = {"are", "is", "were", "was", "that", "there", "can", "be", "being", "appear"}
_SEEN = {"seen", "shown", "visible", "pictured", "present", "here", "depicted", "showing", "displayed", "total"}
# After these comes a clause with a subject of its own, as in "does the cow have" and "can you see".
_NEW_CLAUSE = {"do", "does", "did", "you", "we", "i"}


class Subject(NamedTuple):
    """For "How many red cars are parked in the photo?", these are `car`, `red car` and `red car parked`."""

    noun: str
    thing: str
    described: str


def question_phrases(question: str) -> list[str]:
    """The whole question, then its `Subject`. One that asks for no count has the whole question in every place."""
    if counted_phrase(question):
        return counting_phrases(question)
    return [as_phrase(tokenize(question))] * PHRASES_PER_QUESTION


def counting_phrases(text: str) -> list[str]:
    return [as_phrase(tokenize(text)), *read_subject(text)]


def answer_phrase(answer: str) -> str:
    return as_phrase(tokenize(answer))


def read_subject(question: str) -> Subject:
    """What a question asks to count. Any other text is taken to name the thing itself, as "red cars" does."""
    words = tokenize(question)
    words = after_count_phrase(words) or words
    while len(words) > 1 and words[0] in DETERMINERS | _KINDS | _EMPTY_ADJECTIVES | {"a", "an"}:
        words = words[1:]
    if words[0] in ("are", "is", "were", "have"):  # "How many are wearing hats?"
        words = ["people", *words]
    name = [words[0], *takewhile(lambda word: word not in AFTER_SUBJECT, words[1:])]
    plurals = [index for index, word in enumerate(name) if is_plural(word) and word != "sports"]
    name = name[: plurals[0] + 1] if plurals else name
    rest = words[len(name) :]

    if len(name) > 1 and name[-1] == "'s":  # a common way to write a plural
        name.pop()
    name[-1] = singular(name[-1])
    noun = name[-1]
    if rest[:1] == ["of"] and (whole := list(takewhile(lambda word: word not in AFTER_SUBJECT, rest[1:]))):
        name, rest = [*name, "of", *whole], rest[1 + len(whole) :]
        noun = join_words([noun, "of", *whole])
    return Subject(noun, as_phrase(name), as_phrase([*name, *_qualifier(rest)]))


def as_phrase(words: list[str]) -> str:
    return join_words(words).replace(" 's", "'s")


def _qualifier(words: list[str]) -> list[str]:
    """The words after the subject, without those that only say that it is in the picture."""
    kept: list[str] = []
    for word in takewhile(lambda word: word not in _NEW_CLAUSE, words):
        if word in _PICTURE:
            while kept and kept[-1] in ("in", "on", "the", "this", "a"):
                kept.pop()
        elif word not in _LINKING | _SEEN:
            kept.append("with" if word in ("have", "has") else word)
    return ["wearing", *kept[2:]] if kept[:2] == ["with", "on"] else kept
