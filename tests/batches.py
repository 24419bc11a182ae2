"""Random model inputs."""

from dataclasses import fields, replace

import torch
from torch.nn import functional

from lat.models.batch import Batch

C, D, VOCABULARY, ANSWERS = 12, 8, 9, 5


def random_batch(regions, words):
    """Padding is filled with noise, so that any use of it shows."""
    n, r, t = len(regions), max(*regions, 1), max(words)
    return Batch(
        features=torch.randn(n, r, C),
        boxes=torch.rand(n, r, 5),
        labels=torch.randn(n, r, D),
        label_ids=torch.randint(2, (n, r)),
        scores=torch.rand(n, r),
        region_mask=torch.arange(r) < torch.tensor(regions)[:, None],
        words=torch.randn(n, t, D),
        word_ids=torch.randint(-1, VOCABULARY, (n, t)),
        word_mask=torch.arange(t) < torch.tensor(words)[:, None],
        subjects=torch.tensor(words) // 2,
        classes=torch.randn(2, D),
        phrases=torch.randn(n, 4, D),
        answers=torch.randn(ANSWERS, D),
        is_cell=torch.zeros(n, r, dtype=torch.bool),
        is_open_box=torch.ones(n, r, dtype=torch.bool),
    )


def resized(batch, rows, r, t):
    """The examples at `rows`, cut or padded to R and T. With no T, the words are left as they are."""

    def fit(name):
        if name in ("classes", "answers") or (name.startswith("word") and t is None):
            return getattr(batch, name)
        if name in ("subjects", "phrases"):
            return getattr(batch, name)[rows]
        tensor, length = getattr(batch, name)[rows], t if name.startswith("word") else r
        padding = [0, 0] * (tensor.ndim - 2) + [0, length - tensor.shape[1]]
        return functional.pad(tensor, padding, value=0 if name.endswith("mask") else 7)

    return Batch(
        **{field.name: fit(field.name) for field in fields(batch) if field.name not in ("shown", "totals", "counted")}
    )


def warmed(model):
    """In eval mode, with norm statistics that are not the identity."""
    for _ in range(3):
        model(random_batch([4, 2, 5], [3, 5, 2]))
    return model.eval()


def doubled(batch):
    return replace(batch, **{name: getattr(batch, name).double() for name in ("features", "boxes", "labels", "words")})


def with_tokens(batch, tokens):
    """As a captioner gets it. Its first two tokens have no vector."""
    ids = torch.arange(tokens)[None]
    return replace(batch, words=torch.randn(1, tokens, D, dtype=batch.words.dtype), word_ids=ids, word_mask=ids >= 2)
