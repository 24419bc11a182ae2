"""The "ens" baseline of Chattopadhyay et al. 2017: glancing, associative subitizing and sequential subitizing.

Theirs has an output per COCO class, and learns from annotated boxes. Here the question's subject gives the output's
weights, so that it learns from questions like every other model.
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
    """Gives (N, 3) counts, one from each member. Regions are meant to be a grid's cells."""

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
        for reader, (across, down) in zip(self.readers, ((0, 1), (1, 0)), strict=True):  # by rows, then by columns
            places = (batch.boxes[..., across] + 100 * batch.boxes[..., down]).masked_fill(~regions.mask, torch.inf)
            order = places.argsort(stable=True)[..., None]
            states = reader(packed_words(cells.take_along_dim(order, dim=1), regions.mask))[0]
            states = pad_packed_sequence(states, batch_first=True, total_length=cells.shape[1])[0]
            contexts.append(regions.pack(states.take_along_dim(order.argsort(1), dim=1)))
        parts = self.each_cell(rows), self.in_context(torch.cat(contexts, dim=1))
        seen = [self.glance(real_mean(batch.features, regions.mask)), *(regions.pad(part).sum(1) for part in parts)]
        weights = self.outputs(batch.subject_vectors).unflatten(1, (3, -1))
        return (torch.stack(seen, dim=1) * weights).mean(2) + self.bias
