"""One embedding: L for a detector's classes and Q for a data set's words, from the same vectors."""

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
from ..store.words import write_words
from .base import WordEncoder, WordSettings
from .text import label_words, tokenize


def embed(
    questions: list[str],
    captions: list[str],
    classes: list[str],
    attributes: list[str],
    settings: WordSettings,
    cluster: ClusterSettings,
    out: Path,
) -> None:
    names = {"L": classes}
    if getattr(settings, "attributes", False):
        if not attributes:
            raise LatError("These words need attributes, which the regions lack. Select genome36, or other `words`.")
        names["A"] = attributes
    weights = settings.fetch()
    tokenized = [tokenize(question) for question in questions]
    phrases = {table: [label_words(name) for name in each] for table, each in names.items()}
    texts = chain(tokenized, map(tokenize, captions), *phrases.values())
    vocabulary = sorted({word for words in texts for word in words})
    vectors = _encode_all(vocabulary, settings, weights, cluster)

    known = {word: vector for word, vector in zip(vocabulary, vectors, strict=True) if vector.any()}
    if unknown := [word for word in vocabulary if word not in known]:
        say(f"{len(unknown):,} of {len(vocabulary):,} words are unknown, and get the zero vector: {some(unknown)}.")
    tables = {table: np.zeros((len(each), vectors.shape[1]), np.float32) for table, each in phrases.items()}
    for table, each in phrases.items():
        for row, words in zip(tables[table], each, strict=True):
            if parts := [known[word] for word in words if word in known]:
                row[:] = np.mean(parts, 0)
    provenance = {
        "settings": settings.model_dump(),
        "weights_sha256": weights.sha256,
        "code_sha256": code_hash((settings.source, "Settings"), ("pipeline/words/job.py", "embed")),
        "classes": classes,
    }
    write_words(out, tables | {"Q": vectors}, vocabulary, tokenized, provenance)
    say(f"Wrote vectors of {len(vocabulary):,} words and {len(classes):,} classes to {out}.")


def _encode_all(words: list[str], settings: WordSettings, weights: Weights, cluster: ClusterSettings) -> np.ndarray:
    step = settings.words_per_task or len(words)
    tasks = [words[start : start + step] for start in range(0, len(words), step)]
    code = ((settings.source, "Settings"),)
    load = partial(load_with_same_code, code, code_hash(*code), settings.load, weights)
    done = {}
    with (
        run_tasks(load, _encode, tasks, cluster.workers, cluster.scheduler) as results,
        progress("Embedding", len(words)) as advance,
    ):
        for index, block in results:
            done[index] = block
            advance(len(block))
    return np.concatenate([done[index] for index in range(len(tasks))])


def _encode(encoder: WordEncoder, words: list[str]) -> np.ndarray:
    return encoder.encode(words)
