"""The "ens" baseline of Chattopadhyay et al. 2017: glancing, associative subitizing and sequential subitizing.

Glancing predicts the count from the whole image. Associative subitizing predicts a count for each cell of a grid, and
adds them up. Sequential subitizing does the same after Bi-LSTMs have given each cell the context of the others.

The original has one output per COCO class, and is trained on annotated boxes. Here the weights of the output layer
are computed from the question's subject, so that it can be trained on questions like every other model.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_packed_sequence

from .batch import Batch
from .layers import hidden_layer, packed_words, real_mean
from .layers.bounds import Size
from .layers.recurrent import LSTM

__all__ = ["CountEnsemble"]


class CountEnsemble(nn.Module):
    """Returns (N, 3) counts, one from each member of the ensemble. It is meant for the `grid` features."""

    uses_labels = False

    def __init__(self, feature_width: int, word_width: int, *, width: Size = 500) -> None:
        super().__init__()
        self.glance, self.each_cell, self.in_sequence = (hidden_layer(feature_width, width) for _ in range(3))
        self.readers = nn.ModuleList(LSTM(width, width, 2, batch_first=True, bidirectional=True) for _ in range(2))
        self.in_context = nn.Sequential(nn.Linear(4 * width, width), nn.ReLU())
        self.outputs = nn.Linear(word_width, 3 * width)
        self.bias = nn.Parameter(torch.zeros(3))

    def forward(self, batch: Batch) -> Tensor:
        regions = batch.real_regions
        rows = regions.pack(batch.features)
        cells, contexts = regions.pad(self.in_sequence(rows)), []
        x, y = batch.boxes[..., 0], batch.boxes[..., 1]
        row_by_row, column_by_column = x + 100 * y, y + 100 * x
        for reader, sort_key in zip(self.readers, (row_by_row, column_by_column), strict=True):
            order = sort_key.masked_fill(~regions.mask, torch.inf).argsort(stable=True)[..., None]
            states = reader(packed_words(cells.take_along_dim(order, dim=1), regions.mask))[0]
            states = pad_packed_sequence(states, batch_first=True, total_length=cells.shape[1])[0]
            contexts.append(regions.pack(states.take_along_dim(order.argsort(1), dim=1)))  # in the original order
        associative = self.each_cell(rows)
        sequential = self.in_context(torch.cat(contexts, dim=1))
        glancing = self.glance(real_mean(batch.features, regions.mask))
        members = [glancing, regions.pad(associative).sum(1), regions.pad(sequential).sum(1)]
        weights = self.outputs(batch.subject_vectors).unflatten(1, (3, -1))
        return (torch.stack(members, dim=1) * weights).mean(2) + self.bias
