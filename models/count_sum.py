"""Our own counting model. It gives each region a probability of being counted, called its gate, and sums the gates.

So each count comes with the boxes that were counted. Before training, the model counts the regions of the class that
is most similar to the question's subject. Training learns only small corrections to that rule. Few parameters depend
on a particular word or class, so it can count classes that it was never trained on.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import real_mean, weighted_sum
from .layers.bounds import Rate, Size
from .layers.common import correction
from .layers.dropout import Dropout
from .layers.pairs import overlaps
from .packing import masked_softmax

__all__ = ["CountSum"]

REGION_CUES, QUESTION_CUES, SCENE_CUES = 10, 2, 3  # numbers of hand-made input features of each kind
NEAR = 3  # each word position up to this far from the subject has its own attention bias
COUNTS = 51  # the possible answers are 0 to 50
SHAPES = 6  # number of basis functions for the count logits


class CountSum(nn.Module):
    """Returns (N, 51) log probabilities of the counts 0 to 50.

    The constants in `forward` define the untrained rule. Those that multiply a learned term set how fast it learns.
    """

    counts_regions = "open"

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        counts: int,
        *,
        width: Size = 32,
        rank: Size = 8,
        dropout: Rate = 0.4,
    ) -> None:
        super().__init__()
        self.place_bias = nn.Parameter(4.0 * (torch.arange(2 * NEAR + 1) == NEAR)[:, None])
        self.pick = nn.Linear(word_width, 1, bias=False)
        nn.init.zeros_(self.pick.weight)
        self.from_subject, self.from_question, self.from_label = (
            nn.Sequential(Dropout(dropout), nn.Linear(word_width, rank, bias=False)) for _ in range(3)
        )
        self.gate = correction(REGION_CUES + QUESTION_CUES + 2 * rank, width, 1, dropout)
        self.rest = correction(SCENE_CUES + QUESTION_CUES + 4 * rank, width, 1 + 2 * SHAPES, dropout)

    def forward(self, batch: Batch) -> Tensor:
        words, labels, classes = (functional.normalize(x, dim=-1) for x in (batch.words, batch.labels, batch.classes))

        # Find what is asked about: attention over the words, which starts out focused on the subject.
        offsets = torch.arange(words.shape[1], device=words.device) - batch.subjects[:, None]
        position_bias = functional.embedding(offsets.clamp(-NEAR, NEAR) + NEAR, self.place_bias)
        word_weights = masked_softmax((position_bias + 4 * self.pick(words)).squeeze(2), batch.word_mask)
        subject = functional.normalize(weighted_sum(word_weights, words))
        similarity = (labels @ subject[..., None]).squeeze(2)
        best_similarity = (subject @ classes.T).amax(1, keepdim=True)  # over all classes, even those not in the image
        question_length = batch.word_mask.sum(1, keepdim=True)
        question_cues = torch.cat([5 * (best_similarity - 0.5), question_length / 3 - 2], dim=1)
        question = 2 * self.from_question(real_mean(words, batch.word_mask))
        subject, labels = 2 * self.from_subject(subject), 2 * self.from_label(labels)

        # gate = P(the region's class is the one asked about) * P(it is a real object, and not a duplicate)
        learned_match = subject[:, None] * labels
        # A region matches if its class is nearly as similar as the best one, unless even that one is a poor match.
        rule = 20 * (similarity - best_similarity) + 3 - 15 * (0.45 - best_similarity).relu()
        match_logits = rule.clamp(min=-5) + 4 * learned_match.sum(2)
        score_logits = batch.scores.clamp(0.01, 0.99).logit()
        region_cues = torch.stack([5 * similarity, match_logits.tanh(), score_logits / 2, batch.scores], dim=2)
        question_per_region = [each[:, None].expand(-1, labels.shape[1], -1) for each in (question_cues, question)]
        gate_inputs = torch.cat([region_cues, geometry(batch), *question_per_region, learned_match], dim=2)
        gate_correction = self.gate(gate_inputs).squeeze(2)
        match_probs = match_logits.sigmoid() * batch.region_mask
        gates = match_probs * torch.sigmoid(1.5 * (score_logits - 1.5) + 4 * gate_correction)
        batch.show(regions=gates, words=word_weights)

        # The answer is a mixture of two distributions. One is the sum of the gates plus the objects that the detector
        # missed. The other is a guess, for things that the detector has no class for.
        gate_sum, mean_label = gates.sum(1, keepdim=True), real_mean(labels, batch.region_mask)
        nothing_found = (-2 * gate_sum).exp()
        scene_cues = gate_sum.log1p(), nothing_found, match_probs.sum(1, keepdim=True).log1p()
        mixture_inputs = [*scene_cues, question_cues, subject, question, mean_label, subject * mean_label]
        mixture = 2 * self.rest(torch.cat(mixture_inputs, dim=1)).float()
        detector_logit, missed_weights, guess_weights = mixture.split([1, SHAPES, SHAPES], dim=1)
        use_detector = torch.sigmoid(detector_logit + 2 + nothing_found * (2 * question_cues[:, :1] - 3))
        detected = use_detector * sum_of(gates, distribution(missed_weights, fall=2.5, zero=0))
        guessed = (1 - use_detector) * distribution(guess_weights, fall=1.2, zero=-2)
        return (detected + guessed + 1e-7).log()


def geometry(batch: Batch) -> Tensor:
    """(N, R, 6) features that reveal duplicate detections.

    The first three are a region's largest overlaps with a higher-scoring region of its class, by the three measures
    of `overlaps`. The others are logs: of its area, of the number of such regions, and of the number in its class.
    """
    same_class = (batch.label_ids[:, :, None] == batch.label_ids[:, None]) & batch.region_mask[:, None]
    scores_higher = same_class & (batch.scores[:, None] > batch.scores[:, :, None])
    max_overlaps = (overlaps(batch.corners) * scores_higher[..., None]).amax(2)
    log_area = batch.boxes[..., 4].clamp(min=1e-4).log() / 3 + 1
    logs = torch.stack([log_area, scores_higher.sum(2).log1p(), same_class.sum(2).log1p()], dim=2)
    return torch.cat([2 * max_overlaps, logs], dim=2)


def distribution(weights: Tensor, fall: float, zero: float) -> Tensor:
    """(N, COUNTS) probabilities: a power law with exponent -`fall`, with `zero` added to the logit of the count 0.

    The (N, SHAPES) `weights` adjust it. The first five are added to the logits of 0 to 4, and the last to the exponent.
    """
    n = torch.arange(COUNTS, device=weights.device)
    basis = torch.stack([*(n == count for count in range(SHAPES - 1)), n.log1p()])
    logits = (weights[..., None] * basis).sum(1) - fall * n.log1p() - n / 8 + zero * (n == 0)
    return logits.softmax(1)


def sum_of(gates: Tensor, extra: Tensor) -> Tensor:
    """(N, COUNTS): the distribution of the sum of one Bernoulli variable per gate and a count drawn from `extra`.

    The distribution of a sum is a convolution, which is computed here as a product of Fourier transforms.
    """
    size = COUNTS + gates.shape[1]
    add_one = torch.fft.rfft((torch.arange(size, device=gates.device) == 1).double())
    gate_spectra = 1 + gates.double()[..., None] * (add_one - 1)
    spectrum = gate_spectra.prod(1) * torch.fft.rfft(extra.double(), size)
    return torch.fft.irfft(spectrum, size)[:, :COUNTS].to(extra.dtype)
