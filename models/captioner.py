"""The UpDn captioner (Anderson et al. 2018), and with LAT's L-LSTM and L-Attention (section 4.3).

S is the number of captions per image.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import real_mean
from .layers.bounds import Rate, Size
from .layers.decoding import State
from .layers.dropout import Dropout
from .packing import Packing, masked_softmax

__all__ = ["Captioner"]


@dataclass(frozen=True)
class Memory:
    """What a branch computes once per image, for all its captions and all their words."""

    values: Tensor  # (N, R, width)
    keys: Tensor  # (N, 1, R, attention width)
    mask: Tensor  # (N, 1, R)
    gates: Tensor  # (N, 1, 4 * width): the mean region's share of the LSTM's gates

    def __getitem__(self, images: Tensor) -> "Memory":
        return Memory(*(each.index_select(0, images) for each in vars(self).values()))


class Branch(nn.Module):
    """An input LSTM (eq. 10) and its attention (eq. 11 and 12), on V or on L."""

    def __init__(self, value_width: int, word_width: int, width: int, attention_width: int) -> None:
        super().__init__()
        self.from_mean = _gates(value_width, width)
        self.from_word = _gates(word_width, width, bias=False)
        self.from_states = _gates(2 * width, width, bias=False)
        self.key, self.query = nn.Linear(value_width, attention_width), nn.Linear(width, attention_width, bias=False)
        self.score = nn.Linear(attention_width, 1, bias=False)

    def remember(self, rows: Tensor, mean: Tensor, regions: Packing) -> Memory:
        keys = regions.pad(self.key(rows))
        values = regions.pad(rows).to(keys.dtype)
        return Memory(values, keys[:, None], regions.mask[:, None], self.from_mean(mean)[:, None])

    def forward(self, memory: Memory, word: Tensor, context: Tensor, hidden: Tensor, cell: Tensor) -> list[Tensor]:
        """Its attention, and its LSTM's new state and cell."""
        hidden, cell = _lstm(memory.gates + word + self.from_states(torch.cat([context, hidden], dim=2)), cell)
        logits = self.score((memory.keys + self.query(hidden)[:, :, None]).tanh_()).squeeze(3)
        return [masked_softmax(logits, memory.mask), hidden, cell]


class Captioner(nn.Module):
    """Gives the batch's `Decoder`."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        tokens: int,
        *,
        lat: bool = False,
        width: Size = 1000,
        attention_width: Size = 512,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.uses_labels, self.width = lat, width
        self.from_token, self.from_mean, self.from_region = (
            nn.Sequential(layer, nn.ReLU(), Dropout(dropout))
            for layer in (nn.Embedding(tokens, width), *(nn.Linear(feature_width, width) for _ in range(2)))
        )
        self.output = nn.Sequential(Dropout(dropout), nn.Linear(width, tokens))
        # Tokens come commonest first. Without Zipf's law to start from, the LSTMs saturate to supply it, and stall.
        self.output[1].bias = nn.Parameter(-torch.arange(1.0, tokens + 1).log())
        self.visual = Branch(width, width, width, attention_width)
        self.linguistic = Branch(word_width, word_width, width, attention_width) if lat else None
        self.language = _gates(3 * width + lat * (word_width + width), width)  # the O-LSTM

    def forward(self, batch: Batch) -> "Decoder":
        regions = batch.real_regions
        rows, mean = regions.pack(batch.features), real_mean(batch.features, regions.mask)
        rows, mean = self.from_region(rows), self.from_mean(mean)
        memories = {self.visual: self.visual.remember(rows, mean, regions)}
        if self.linguistic:
            rows, mean = regions.pack(batch.labels), real_mean(batch.labels, regions.mask)
            memories[self.linguistic] = self.linguistic.remember(rows, mean, regions)
        return Decoder(self, batch, memories, batch.words[0] * batch.word_mask[0, :, None])


@dataclass(frozen=True)
class Decoder:
    """Its state is the O-LSTM's state and cell, then each branch's."""

    model: Captioner
    batch: Batch
    memories: dict[Branch, Memory]
    vectors: Tensor  # (tokens, D): each token's own pretrained vector, which no sentence has touched

    def start(self, captions: int) -> State:
        gates = self.memories[self.model.visual].gates
        return [gates.new_zeros(len(gates), captions, self.model.width)] * (2 + 2 * len(self.memories))

    def keep(self, images: Tensor) -> "Decoder":
        return replace(self, memories={branch: memory[images] for branch, memory in self.memories.items()})

    def embed(self, tokens: Tensor) -> Tensor:
        gates = [self.model.visual.from_word(self.model.from_token(tokens))]
        if self.model.linguistic:
            gates.append(self.model.linguistic.from_word(functional.embedding(tokens, self.vectors)))
        return torch.stack(gates, dim=-2)

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        context, context_cell, *before = state
        inputs, after = [context], []
        for index, ((branch, memory), word) in enumerate(zip(self.memories.items(), embedded.unbind(2), strict=True)):
            weights, hidden, cell = branch(memory, word, context, *before[2 * index : 2 * index + 2])
            self.batch.show(regions=weights[:, 0])
            inputs += [weights @ memory.values, hidden]
            after += [hidden, cell]
        context, context_cell = _lstm(self.model.language(torch.cat(inputs, dim=2)), context_cell)
        return context, [context, context_cell, *after]

    def logits(self, hidden: Tensor) -> Tensor:
        return self.model.output(hidden)


def _gates(inputs: int, width: int, bias: bool = True) -> nn.Linear:
    """One input's share of an LSTM's gates, initialised as `nn.LSTMCell`. A share that repeats is computed once."""
    layer = nn.Linear(inputs, 4 * width, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(width**-0.5), width**-0.5)
    return layer


def _lstm(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The cell sums over the whole caption, so it is kept in full precision."""
    enter, keep, new, show = gates.to(torch.promote_types(gates.dtype, torch.float32)).chunk(4, dim=-1)
    cell = keep.sigmoid() * cell + enter.sigmoid() * new.tanh()
    return (show.sigmoid() * cell.tanh()).to(gates.dtype), cell
