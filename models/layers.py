"""Parts that several models share."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis, among the entries where `mask` is true. All zero where it never is."""
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(-1) * mask


def unpack(rows: Tensor, mask: Tensor) -> Tensor:
    """The inverse of `padded[mask]`, with zeros for padding."""
    return rows.new_zeros(*mask.shape, *rows.shape[1:]).index_put((mask,), rows)


class RowNorm(nn.BatchNorm1d):
    """Batch norm that uses its running statistics when a training batch has too few rows to have any."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return functional.batch_norm(rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


def hidden_layer(inputs: int, outputs: int) -> nn.Sequential:
    """Linear, batch norm and ReLU. Give it real rows only, or padding enters the statistics."""
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), RowNorm(outputs), nn.ReLU())


class BiLSTM(nn.Module):
    """(N, T, D) words to (N, width): each direction's state after its last real word."""

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        if width % 2:
            raise ValueError(f"width must be even, for two directions, not {width}")
        self.lstm = nn.LSTM(word_width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        packed = pack_padded_sequence(words, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        _, (last, _) = self.lstm(packed)
        return torch.cat(last.unbind(), dim=1)
