"""Our open-vocabulary VQA model. It compares the picture with the text of each answer, in one shared space.

An answer's logit has two parts. One is a prior: what such questions are usually answered with. The other is the
answer's likeness to the picture, with weights that depend on the question, since "what sport" and "how many" gain
very differently from it. Likeness needs no training, so an answer that was seen only once can still be given.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import weighted_sum
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.likeness import Centre, ImageViews
from .packing import masked_softmax

__all__ = ["VqaOpen"]

OPENING_WORDS = 3  # these tell the type of question, as "what color is" does
# The initial weight of each answer's likeness to: the scene, its best part, the attended part, the question, a word.
LIKENESS_WEIGHTS = (0.4, 0.2, 0.3, 0.0, 0.0)
SAME_WORD = 0.7  # above this cosine, an answer is taken to occur in the question, as in "Is it red or blue?"
MATCH_CUES = 3


class VqaOpen(nn.Module):
    """Returns (N, answers) logits. The constants that multiply a learned term set how fast it learns."""

    needs_shared_space = True
    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        width: Size = 128,
        dropout: Rate = 0.3,
        image_dropout: Rate = 0.7,
    ) -> None:
        super().__init__()
        self.scale = word_width**0.5  # turns a length of 1 into a root mean square of 1
        self.views = ImageViews(feature_width)
        self.centre_question, self.centre_answers = Centre(word_width), Centre(word_width)
        self.from_sentence, self.from_words, self.from_opening = (
            nn.Sequential(Dropout(dropout), nn.Linear(vectors * word_width, width)) for vectors in (1, 1, OPENING_WORDS)
        )
        self.activation = nn.Sequential(nn.GELU(), Dropout(dropout))
        self.sharpness = nn.Parameter(torch.tensor(1.2))

        self.from_question, self.image_gate = nn.Linear(width, width), nn.Linear(width, width)
        self.from_image = nn.Sequential(Dropout(image_dropout), nn.Linear(feature_width, width, bias=False))
        self.from_match = nn.Linear(MATCH_CUES, width, bias=False)
        self.from_answer_text = nn.Linear(word_width, width, bias=False)
        self.answer_table = nn.Linear(width, answers)
        self.likeness_weights = nn.Linear(width, len(LIKENESS_WEIGHTS))
        for weight in (self.answer_table.weight, self.answer_table.bias, self.likeness_weights.weight):
            nn.init.normal_(weight, std=1e-3)
        self.likeness_weights.bias = nn.Parameter(torch.tensor(LIKENESS_WEIGHTS))

    def forward(self, batch: Batch) -> Tensor:
        views, answers = self.views(batch), self.centre_answers(batch.answers)
        sentence = self.centre_question(batch.phrases[:, 0])
        words = functional.normalize(batch.words, dim=2) * batch.word_mask[..., None]
        question = self._encode_question(sentence, words, batch.word_mask)

        # Look where the picture is most like the question.
        matches = (views.parts @ sentence[..., None]).squeeze(2)
        attention = masked_softmax(self.sharpness * matches, views.mask)
        attended = weighted_sum(attention, views.parts)
        batch.show(regions=attention)

        # A question that matches the picture well is more often answered "yes", and less often "0".
        match_cues = _match_cues((views.scene * sentence).sum(1), matches, attention, views.mask)
        image = 0.3 * self.from_image(attended) + self.from_match(match_cues)
        hidden = 0.3 * (self.from_question(question) + self.image_gate(question).sigmoid() * image)
        prior = hidden @ self.from_answer_text(self.scale * answers).T + self.answer_table(hidden)

        likenesses = [
            views.scene @ answers.T,
            views.best_part(answers),
            attended @ answers.T,
            10 * sentence @ answers.T,
            10 * ((words @ answers.T).amax(1) - SAME_WORD).relu(),
        ]
        return prior + weighted_sum(self.likeness_weights(0.3 * question), torch.stack(likenesses, dim=1))

    def _encode_question(self, sentence: Tensor, words: Tensor, mask: Tensor) -> Tensor:
        """(N, width), from the text tower's vector, the sum of the words, and the opening words in order."""
        bag = words.sum(1) / mask.sum(1, keepdim=True).sqrt()
        opening = functional.pad(words, (0, 0, 0, OPENING_WORDS))[:, :OPENING_WORDS].flatten(1)
        from_words = self.from_words(self.scale * bag) + self.from_opening(self.scale * opening)
        return self.activation(self.from_sentence(self.scale * sentence) + 0.5 * from_words)


def _match_cues(scene_match: Tensor, matches: Tensor, attention: Tensor, mask: Tensor) -> Tensor:
    """(N, 3): the question's likeness to the scene, to the attended parts, and to all parts on average."""
    mean_match = matches.sum(1) / mask.sum(1).clamp(min=1)
    return torch.stack([scene_match, (attention.detach() * matches).sum(1) - 1, mean_match], dim=1)
