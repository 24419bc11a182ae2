"""Word vectors that are trained with the model, in place of pretrained ones."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ..batch import Batch


class LearnedWords(nn.Module):
    """Gives `model` its Q and L from tables of its own. A label is the mean of its words."""

    def __init__(self, model: nn.Module, initial: Tensor, label_words: list[list[int]], shared: bool) -> None:
        super().__init__()
        self.model = model
        self.replaces_classes = True  # false for a version 1 checkpoint, which was trained with the initial vectors
        self.words = nn.Parameter(initial.clone())
        self.label_words = None if shared else nn.Parameter(torch.randn_like(initial))
        rows = [torch.tensor(ids, dtype=torch.long) for ids in label_words or [[]]]
        ids = pad_sequence(rows, batch_first=True, padding_value=-1)
        self.ids = nn.Buffer(ids.clamp(min=0), persistent=False)
        self.shares = nn.Buffer((ids >= 0) / (ids >= 0).sum(1, keepdim=True).clamp(min=1), persistent=False)

    def forward(self, batch: Batch) -> Any:
        table = self.words if self.label_words is None else self.label_words
        # `embedding`, because the gradient of plain indexing is summed in no fixed order.
        per_word = nn.functional.embedding(self.ids[batch.label_ids], table)
        labels = (per_word * self.shares[batch.label_ids, :, None]).sum(2)
        words = nn.functional.embedding(batch.word_ids.clamp(min=0), self.words)
        words = torch.where(batch.word_ids[..., None] < 0, batch.words, words)
        classes = batch.classes
        if self.replaces_classes and len(classes):
            classes = (nn.functional.embedding(self.ids, table) * self.shares[..., None]).sum(1)
        return self.model(replace(batch, words=words, labels=labels, classes=classes))
