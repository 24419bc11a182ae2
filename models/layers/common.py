"""Parts that several models share."""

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
    """In autocast's type, for values that several layers read. Each would otherwise convert them again."""
    device = values.device.type
    on = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return values.to(torch.get_autocast_dtype(device)) if on else values


def weighted_sum(weights: Tensor, padded: Tensor) -> Tensor:
    """(N, L) and (N, L, W) to (N, W)."""
    return (weights[:, None] @ padded).squeeze(1)


def glimpse(logits: Tensor, padded: Tensor, batch: Batch, at: Literal["regions", "words"] = "regions") -> Tensor:
    """(N, L, G) logits and (N, L, W) to (N, G * W): G weighted sums, side by side."""
    weights = masked_softmax(logits.mT, (batch.region_mask if at == "regions" else batch.word_mask)[:, None])
    batch.show(**{str(at): weights.mean(1)})
    return (weights @ padded).flatten(1)


def real_mean(padded: Tensor, mask: Tensor) -> Tensor:
    """(N, L, W) to (N, W). Zero where no row is real."""
    return ((mask / mask.sum(1, keepdim=True).clamp(min=1))[..., None] * padded).sum(1)


def last_real(padded: Tensor, mask: Tensor) -> Tensor:
    return padded.take_along_dim(mask.sum(1)[:, None, None] - 1, dim=1).squeeze(1)


def packed_words(padded: Tensor, mask: Tensor) -> PackedSequence:
    """For a recurrent layer. A sequence with no real row gets one of padding."""
    return pack_padded_sequence(padded, mask.sum(1).clamp(min=1).cpu(), batch_first=True, enforce_sorted=False)


def normed_linear(inputs: int, outputs: int, bias: bool = True) -> nn.Module:
    """Weight-normalised, with one gain for the whole matrix, as in the public UpDn and BAN."""
    return weight_norm(nn.Linear(inputs, outputs, bias), dim=None)  # type: ignore[arg-type]


def normed_relu(inputs: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(Dropout(dropout), normed_linear(inputs, outputs), nn.ReLU())


def normed_classifier(width: int, answers: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(normed_relu(width, 2 * width), Dropout(dropout), normed_linear(2 * width, answers))


def gated_tanh(both: Tensor) -> Tensor:
    """Eq. 7 of the LAT paper, from Wx + b and W'x + b' side by side."""
    value, gate = both.chunk(2, dim=-1)
    return value.tanh() * gate.sigmoid()


class GatedTanh(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, 2 * outputs)

    def forward(self, rows: Tensor) -> Tensor:
        return gated_tanh(super().forward(rows))


class TunedWords(nn.Module):
    """A trainable word table that starts as Q. It learns only the change, so an unseen word keeps its own vector."""

    def __init__(self, vocabulary: int, word_width: int) -> None:
        super().__init__()
        self.changes = nn.Embedding.from_pretrained(torch.zeros(1 + vocabulary, word_width), False, padding_idx=0)

    def forward(self, batch: Batch) -> Tensor:
        """(N, T, D), zero on padding."""
        return (batch.words + self.changes(batch.word_ids + 1)) * batch.word_mask[..., None]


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
        self.lstm = LSTM(word_width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        _, (last, _) = self.lstm(packed_words(words, mask))
        return torch.cat(last.unbind(), dim=1)
