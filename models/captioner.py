"""The bottom-up and top-down captioner (UpDn; Anderson et al. 2018).

An attention LSTM chooses regions, and a language LSTM (the LAT paper's O-LSTM) predicts the next word from them. With
`lat`, a second attention LSTM does the same on the labels L (the L-LSTM and L-Attention of section 4.3).

In shapes, S is the number of captions per image.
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
    """The parts of a branch that depend only on the image. They are computed once, and reused at every step."""

    values: Tensor  # (N, R, width)
    keys: Tensor  # (N, 1, R, attention width)
    mask: Tensor  # (N, 1, R)
    gates: Tensor  # (N, 1, 4 * width): the mean region's contribution to the LSTM's gates

    def __getitem__(self, images: Tensor) -> "Memory":
        return Memory(*(each.index_select(0, images) for each in vars(self).values()))


class Branch(nn.Module):
    """An attention LSTM (eq. 10) and its attention over the regions (eq. 11 and 12). It reads either V or L."""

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
        """Runs one step. Returns the (N, S, R) attention weights, and the LSTM's new hidden and cell states.

        `word` is the previous word after `from_word`, and `context` is the language LSTM's previous hidden state.
        """
        hidden, cell = _lstm(memory.gates + word + self.from_states(torch.cat([context, hidden], dim=2)), cell)
        logits = self.score((memory.keys + self.query(hidden)[:, :, None]).tanh_()).squeeze(3)
        return [masked_softmax(logits, memory.mask), hidden, cell]


class Captioner(nn.Module):
    """Encodes the images, and returns a `Decoder` for them. layers/decoding.py generates captions with that."""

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

        def with_relu(layer: nn.Module) -> nn.Sequential:
            return nn.Sequential(layer, nn.ReLU(), Dropout(dropout))

        self.from_token = with_relu(nn.Embedding(tokens, width))
        self.from_mean = with_relu(nn.Linear(feature_width, width))
        self.from_region = with_relu(nn.Linear(feature_width, width))
        self.output = nn.Sequential(Dropout(dropout), nn.Linear(width, tokens))
        # Tokens are sorted by frequency, so this bias starts the output at Zipf's law. Without it, the LSTMs saturate
        # while they learn the word frequencies, and training stalls.
        self.output[1].bias = nn.Parameter(-torch.arange(1.0, tokens + 1).log())
        self.visual = Branch(width, width, width, attention_width)
        self.linguistic = Branch(word_width, word_width, width, attention_width) if lat else None
        # The language LSTM reads its own hidden state, and each branch's attended vector and hidden state.
        language_inputs = 3 * width + (word_width + width if lat else 0)
        self.language = _gates(language_inputs, width)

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
    """The captioner with one batch of encoded images. layers/decoding.py documents the methods.

    Its state is a list: the language LSTM's hidden and cell states, followed by those of each branch.
    """

    model: Captioner
    batch: Batch
    memories: dict[Branch, Memory]
    vectors: Tensor  # (tokens, D): each token embedded on its own, so that no later word of a caption can leak in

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
        context, context_cell, *branch_states = state
        inputs, new_branch_states = [context], []
        words = embedded.unbind(2)
        for index, (branch, memory) in enumerate(self.memories.items()):
            hidden, cell = branch_states[2 * index : 2 * index + 2]
            weights, hidden, cell = branch(memory, words[index], context, hidden, cell)
            self.batch.show(regions=weights[:, 0])
            inputs += [weights @ memory.values, hidden]
            new_branch_states += [hidden, cell]
        context, context_cell = _lstm(self.model.language(torch.cat(inputs, dim=2)), context_cell)
        return context, [context, context_cell, *new_branch_states]

    def logits(self, hidden: Tensor) -> Tensor:
        return self.model.output(hidden)


def _gates(inputs: int, width: int, bias: bool = True) -> nn.Linear:
    """A linear layer from one input to an LSTM's four gates, initialised like `nn.LSTMCell`.

    With one such layer per input, an input that is the same at every step has to be multiplied only once.
    """
    layer = nn.Linear(inputs, 4 * width, bias)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(width**-0.5), width**-0.5)
    return layer


def _lstm(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """One LSTM step. The cell state accumulates over the whole caption, so it is kept in at least float32."""
    i, f, g, o = gates.to(torch.promote_types(gates.dtype, torch.float32)).chunk(4, dim=-1)
    cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
    hidden = o.sigmoid() * cell.tanh()
    return hidden.to(gates.dtype), cell
