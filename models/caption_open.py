"""Our open-vocabulary captioner. A small GRU supplies the grammar, and the picture supplies the words.

Each word's logit gains its likeness to the picture, in the space that a vision-language model gives both, until that
word or one like it has been said. So it can name things that few training captions mention.

In shapes, S is the number of captions per image, and K the number of tokens.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers.bounds import Rate, Size
from .layers.decoding import State
from .layers.dropout import Dropout
from .layers.likeness import ImageViews

__all__ = ["CaptionOpen"]

CHANCE_LIKENESS = 1.7  # of an unrelated word to the best of an image's 17 parts


class CaptionOpen(nn.Module):
    """Returns a `Decoder`. The constants that multiply a learned term set how fast it learns."""

    needs_shared_space = True
    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        tokens: int,
        *,
        width: Size = 128,
        dropout: Rate = 0.3,
        image_dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.views, self.dropout, self.image_dropout = (
            ImageViews(feature_width),
            Dropout(dropout),
            Dropout(image_dropout),
        )
        self.from_image = nn.Linear(feature_width, width)
        self.gru = nn.GRUCell(2 * width, width)
        # A word's input and output vectors are those of the text tower, projected, plus learned offsets.
        self.to_input, self.to_output = (nn.Linear(word_width, width, bias=False) for _ in range(2))
        self.input_offsets, self.output_offsets = (nn.Parameter(torch.zeros(tokens, width)) for _ in range(2))
        self.bias = nn.Parameter(-torch.arange(1.0, tokens + 1).log())  # Zipf's law, as tokens are sorted by frequency

        self.view_weights = nn.Parameter(torch.tensor([0.65, 0.25]))  # of the scene, and of its best part
        self.log_visibility = nn.Parameter(torch.zeros(tokens))  # "of" can't be seen, however alike its vector is
        self.to_learned_likeness = nn.Linear(feature_width, width, bias=False)
        self.likeness_gate = nn.Linear(width, 1)  # opens where the grammar wants a content word
        self.coverage = nn.Parameter(torch.tensor(0.5))  # how much saying a word uses up those that are like it
        for layer in (self.to_learned_likeness, self.likeness_gate):
            nn.init.normal_(layer.weight, std=1e-3)
        nn.init.ones_(self.likeness_gate.bias)

    def forward(self, batch: Batch) -> "Decoder":
        words = batch.words[0] * batch.word_mask[0, :, None]
        directions, views = functional.normalize(words), self.views(batch)
        inputs = self.to_input(words) + self.input_offsets
        outputs = 0.3 * self.to_output(words) + self.output_offsets

        scene = self.image_dropout(views.scene)
        stands_out = views.best_part(directions) - CHANCE_LIKENESS
        likeness = self.view_weights[0] * views.scene @ directions.T + self.view_weights[1] * stands_out
        likeness = likeness * self.log_visibility.exp() + 0.1 * self.to_learned_likeness(scene) @ outputs.T
        return Decoder(self, directions, inputs, outputs, 0.3 * self.from_image(scene), likeness)


@dataclass(frozen=True)
class Decoder:
    """The captioner with one batch of images. layers/decoding.py documents the methods.

    Its state is the GRU's hidden state, and the (N, S, K) likeness that has not been said yet.
    """

    model: CaptionOpen
    directions: Tensor  # (K, D): the words' vectors, with length 1
    inputs: Tensor  # (K, width)
    outputs: Tensor  # (K, width)
    image: Tensor  # (N, width)
    likeness: Tensor  # (N, K)

    def start(self, captions: int) -> State:
        return [each[:, None].expand(-1, captions, -1) for each in (self.image.tanh(), self.likeness)]

    def keep(self, images: Tensor) -> "Decoder":
        return replace(self, image=self.image[images], likeness=self.likeness[images])

    def embed(self, tokens: Tensor) -> Tensor:
        return tokens  # `step` needs to know which word was said

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        hidden, unsaid = state
        unsaid = unsaid - self.model.coverage * self._similarities(tokens) * unsaid.relu()
        unsaid = unsaid.scatter(2, tokens[..., None], 0.0)
        inputs = torch.cat([functional.embedding(tokens, self.inputs), self.image[:, None].expand_as(hidden)], dim=2)
        hidden = self.model.gru(self.model.dropout(inputs).flatten(0, 1), hidden.flatten(0, 1)).view_as(hidden)
        return torch.cat([hidden, unsaid], dim=2), [hidden, unsaid]

    def logits(self, output: Tensor) -> Tensor:
        hidden, unsaid = output.split([self.outputs.shape[1], len(self.outputs)], dim=-1)
        hidden = self.model.dropout(hidden)
        return hidden @ self.outputs.T + self.model.bias + self.model.likeness_gate(0.3 * hidden) * unsaid

    def _similarities(self, tokens: Tensor) -> Tensor:
        """(N, S, K), from 0 to 1: how alike each token is to those just said."""
        distinct, places = tokens.unique(return_inverse=True)
        return (self.directions[distinct] @ self.directions.T).relu().square()[places]
