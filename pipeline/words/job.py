"""One embedding: L for a detector's classes and Q for a data set's words, from the same vectors."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ..config.cache_keys import code_hash, load_with_same_code
from ..config.settings import ClusterSettings
from ..io.hub import Weights
from ..runtime.cluster import run_tasks
from ..runtime.console import progress, say
from ..runtime.errors import LatError, some
from ..store.image_regions import REGION_KINDS
from ..store.words import Phrases, write_words
from .base import WordEncoder, WordSettings
from .phrases import PHRASES_PER_QUESTION, answer_phrase, question_phrases
from .text import label_words, tokenize


def embed(
    questions: list[str],
    captions: list[str],
    classes: list[str],
    attributes: list[str],
    settings: WordSettings,
    cluster: ClusterSettings,
    out: Path,
    answers: Sequence[str] = (),
    class_kinds: Sequence[str] = (),
) -> None:
    """Only a text tower encodes the `answers`. `class_kinds` says what kind of region each class labels."""
    names = {"L": classes}
    if getattr(settings, "attributes", False):
        if not attributes:
            raise LatError("These words need attributes, which the regions lack. Select genome36, or other `words`.")
        names["A"] = attributes
    weights = settings.fetch()
    tokenized = [tokenize(question) for question in questions]
    name_words = {table: [label_words(name) for name in each] for table, each in names.items()}
    texts = chain(tokenized, map(tokenize, captions), *name_words.values())
    vocabulary = sorted({word for words in texts for word in words})
    phrase_texts, phrase_rows = _list_phrases(questions, answers) if settings.shared_spaces else _list_phrases([], [])
    vectors, phrase_vectors = _encode_all(vocabulary, phrase_texts, settings, weights, cluster)
    phrases = Phrases(phrase_texts, phrase_vectors, phrase_rows) if phrase_texts else None

    known = {word: vector for word, vector in zip(vocabulary, vectors, strict=True) if vector.any()}
    if unknown := [word for word in vocabulary if word not in known]:
        say(f"{len(unknown):,} of {len(vocabulary):,} words are unknown, and get the zero vector: {some(unknown)}.")
    tables = {table: np.zeros((len(each), vectors.shape[1]), np.float32) for table, each in name_words.items()}
    for table, each in name_words.items():
        for row, words in zip(tables[table], each, strict=True):
            if parts := [known[word] for word in words if word in known]:
                row[:] = np.mean(parts, 0)
    if settings.shared_spaces and class_kinds:
        tables["class_kinds"] = np.array([REGION_KINDS.index(kind) for kind in class_kinds])
    code = [(source, "Settings") for source in settings.sources]
    provenance = {
        "settings": settings.model_dump(),
        "weights_sha256": weights.sha256,
        "code_sha256": code_hash(*code, ("pipeline/words/job.py", "embed")),
        "classes": classes,
    }
    write_words(out, tables | {"Q": vectors}, vocabulary, tokenized, provenance, phrases)
    say(f"Wrote vectors of {len(vocabulary):,} words and {len(classes):,} classes to {out}.")


def _encode_all(
    words: list[str], phrases: list[str], settings: WordSettings, weights: Weights, cluster: ClusterSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The vectors of the words, and those of the phrases."""
    step = settings.words_per_task or len(words)
    tasks = [
        (method, texts[start : start + step])
        for method, texts in {"encode": words, "encode_phrases": phrases}.items()
        for start in range(0, len(texts), step)
    ]
    code = tuple((source, "Settings") for source in settings.sources)
    load = partial(load_with_same_code, code, code_hash(*code), settings.load, weights)
    done = {}
    with (
        run_tasks(load, _encode, tasks, cluster.workers, cluster.scheduler) as results,
        progress("Embedding", len(words) + len(phrases)) as advance,
    ):
        for index, block in results:
            done[index] = block
            advance(len(block))
    vectors = np.concatenate([done[index] for index in range(len(tasks))])
    return vectors[: len(words)], vectors[len(words) :]


def _encode(encoder: WordEncoder, task: tuple[str, list[str]]) -> np.ndarray:
    method, texts = task
    return getattr(encoder, method)(texts)


def _list_phrases(questions: list[str], answers: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct phrases, and the indices of each question's."""
    of_question = {question: question_phrases(question) for question in set(questions)}
    texts = sorted({*chain(*of_question.values()), *map(answer_phrase, answers)})
    index = {text: row for row, text in enumerate(texts)}
    rows = [[index[text] for text in of_question[question]] for question in questions]
    return texts, np.reshape(rows, (-1, PHRASES_PER_QUESTION))
