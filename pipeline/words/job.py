"""One embedding: L for a detector's classes and Q for a data set's words, from the same vectors."""

from functools import partial
from pathlib import Path

import numpy as np

from lat.pipeline.cluster import ClusterSettings, run_tasks
from lat.pipeline.console import progress, say
from lat.pipeline.errors import some
from lat.pipeline.files import hash_json
from lat.pipeline.sources import fingerprint
from lat.pipeline.store.words import write_words
from lat.pipeline.words.base import WordEncoder, WordSettings
from lat.pipeline.words.text import label_words, tokenize

WORDS_PER_TASK = 4096


def embed(
    questions: list[str], classes: list[str], settings: WordSettings, cluster: ClusterSettings, out: Path
) -> None:
    weights = settings.fetch()
    asked, labels = [tokenize(question) for question in questions], [label_words(name) for name in classes]
    vocabulary = sorted({word for words in (*asked, *labels) for word in words})
    tasks = [vocabulary[start : start + WORDS_PER_TASK] for start in range(0, len(vocabulary), WORDS_PER_TASK)]
    done = {}
    with (
        run_tasks(cluster, partial(settings.load, weights), _encode, tasks) as results,
        progress("Embedding", len(vocabulary)) as advance,
    ):
        for index, block in results:
            done[index] = block
            advance(len(block))
    vectors = np.concatenate([done[index] for index in range(len(tasks))])

    known = {word: vector for word, vector in zip(vocabulary, vectors, strict=True) if vector.any()}
    if unknown := [word for word in vocabulary if word not in known]:
        say(f"{len(unknown):,} unknown words get the zero vector: {some(unknown)}.")
    label_vectors = np.zeros((len(labels), vectors.shape[1]), np.float32)
    for row, words in zip(label_vectors, labels, strict=True):
        if parts := [known[word] for word in words if word in known]:
            row[:] = np.mean(parts, 0)
    provenance = {
        "settings": settings.model_dump(),
        "weights_sha256": weights.sha256,
        "code_sha256": hash_json(fingerprint(settings.source, "pipeline/words/text.py")),
        "classes": classes,
    }
    write_words(out, label_vectors, vectors, vocabulary, asked, provenance)
    say(f"Wrote vectors of {len(vocabulary):,} words and {len(classes):,} classes to {out}.")


def _encode(encoder: WordEncoder, words: list[str]) -> np.ndarray:
    return encoder.encode(words)
