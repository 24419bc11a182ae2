"""Small layers and functions that several models share. In shapes, `length` is a number of regions or of words."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from ..batch import Batch
from ..packing import masked_softmax
from .dropout import Dropout
from .recurrent import LSTM


def lowered(values: Tensor) -> Tensor:
    """Casts to autocast's dtype, if autocast is on. Otherwise every layer that reads `values` would cast it again."""
    device = values.device.type
    autocast_enabled = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return values.to(torch.get_autocast_dtype(device)) if autocast_enabled else values


def weighted_sum(weights: Tensor, padded: Tensor) -> Tensor:
    """Sums (N, length, width) vectors with (N, length) weights. Returns (N, width)."""
    return (weights[:, None] @ padded).squeeze(1)


def glimpse(logits: Tensor, padded: Tensor, batch: Batch, at: Literal["regions", "words"] = "regions") -> Tensor:
    """Attention pooling with G attention maps, called glimpses. The weights are also passed to `batch.show`.

    Takes (N, length, G) logits and (N, length, width) vectors. Returns the G weighted sums as (N, G * width).
    """
    mask = batch.region_mask if at == "regions" else batch.word_mask
    weights = masked_softmax(logits.mT, mask[:, None])
    batch.show(**{str(at): weights.mean(1)})
    return (weights @ padded).flatten(1)


def real_mean(padded: Tensor, mask: Tensor) -> Tensor:
    """The mean of (N, length, width) vectors, ignoring padding. Returns (N, width), which is zero if all is padding."""
    weights = mask / mask.sum(1, keepdim=True).clamp(min=1)
    return (weights[..., None] * padded).sum(1)


def last_real(padded: Tensor, mask: Tensor) -> Tensor:
    """Each sequence's last vector before the padding: (N, length, width) to (N, width)."""
    return padded.take_along_dim(mask.sum(1)[:, None, None] - 1, dim=1).squeeze(1)


def packed_words(padded: Tensor, mask: Tensor) -> PackedSequence:
    """Packs sequences for a GRU or LSTM. PyTorch rejects empty sequences, so those keep one step of padding."""
    return pack_padded_sequence(padded, mask.sum(1).clamp(min=1).cpu(), batch_first=True, enforce_sorted=False)


def normed_linear(inputs: int, outputs: int, bias: bool = True) -> nn.Module:
    """A linear layer with weight norm. It has one gain for the whole matrix, as in the public UpDn and BAN code."""
    return weight_norm(nn.Linear(inputs, outputs, bias), dim=None)  # type: ignore[arg-type]


def normed_relu(inputs: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(Dropout(dropout), normed_linear(inputs, outputs), nn.ReLU())


def normed_classifier(width: int, answers: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(normed_relu(width, 2 * width), Dropout(dropout), normed_linear(2 * width, answers))


def correction(inputs: int, width: int, outputs: int, dropout: float) -> nn.Sequential:
    """A two-layer MLP whose output is initially close to zero."""
    layers = nn.Sequential(nn.Linear(inputs, width), nn.GELU(), Dropout(dropout), nn.Linear(width, outputs))
    for parameter in layers[3].parameters():
        nn.init.normal_(parameter, std=1e-3)
    return layers


def gated_tanh(both: Tensor) -> Tensor:
    """Eq. 7: tanh(Wx + b) * sigmoid(W'x + b'). The input is Wx + b and W'x + b', concatenated."""
    value, gate = both.chunk(2, dim=-1)
    return value.tanh() * gate.sigmoid()


class GatedTanh(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, 2 * outputs)

    def forward(self, rows: Tensor) -> Tensor:
        return gated_tanh(super().forward(rows))


class TunedWords(nn.Module):
    """Fine-tuned word vectors: Q plus a learned offset for each word of the vocabulary, initially zero.

    A word that was not seen in training has no offset, so it keeps its pretrained vector.
    """

    def __init__(self, vocabulary: int, word_width: int) -> None:
        super().__init__()
        offsets = torch.zeros(1 + vocabulary, word_width)  # row 0 is for unseen words, and stays zero
        self.changes = nn.Embedding.from_pretrained(offsets, freeze=False, padding_idx=0)

    def forward(self, batch: Batch) -> Tensor:
        """Returns (N, T, D) vectors, with zeros for padding."""
        return (batch.words + self.changes(batch.word_ids + 1)) * batch.word_mask[..., None]


class RowNorm(nn.BatchNorm1d):
    """Batch norm that falls back on its running statistics if a training batch has fewer than two rows."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return functional.batch_norm(rows, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


def hidden_layer(inputs: int, outputs: int) -> nn.Sequential:
    """Linear, batch norm and ReLU. Pass it packed rows, or padding would distort the batch statistics."""
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), RowNorm(outputs), nn.ReLU())


class BiLSTM(nn.Module):
    """Encodes (N, T, D) words as (N, width): the final states of both directions, ignoring padding."""

    def __init__(self, word_width: int, width: int) -> None:
        super().__init__()
        if width % 2:
            raise ValueError(f"width must be even, for two directions, not {width}")
        self.lstm = LSTM(word_width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        _, (last, _) = self.lstm(packed_words(words, mask))
        return torch.cat(last.unbind(), dim=1)
