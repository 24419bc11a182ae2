"""Our open-vocabulary counter. It ranks OWL-ViT's boxes for the thing that is asked about, and counts the best.

Each box gets a gate: a logit for "this is one more of them". The logit of the count k is the sum of the k best gates,
plus a prior. So the answer k always comes with k boxes.

Before training, gates and prior are the linear rules below. Training tunes those and adds a small correction to each.
No parameter belongs to a word or a class, so what it learns on one thing holds for any other.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers.bounds import Rate, Size
from .layers.common import correction
from .layers.pairs import overlaps
from .packing import masked_softmax

__all__ = ["CountOpen"]

CANDIDATES = 100  # the best boxes that are considered, and so the highest count
PHRASE_WEIGHTS = (0.0, 0.3, 0.4, 0.3)  # of a box's logits for the question, the noun, the thing and its description
NO_BOX = -12.0  # the logit and the gate of padding

# The rules' weights were fitted to counting questions on COCO: docs/open-vocabulary.md says how.
GATE_RULE = {
    "constant": 1.09,
    "best_logit": 0.1,
    "candidates": -0.37,
    "evidence": -0.08,
    "has_adjective": -0.19,
    "has_description": -0.08,
    "below_best": 0.66,
    "against_own_class": 0.05,
    "question_gain": 0.06,
    "adjective_gain": 0.12,
    "description_gain": 0.14,
    "iou_with_better": -0.46,
    "inside_better": 0.04,
    "covers_better": -0.08,
    "twins": -0.08,
    "rank": 0.13,
    "like_the_best": 0.22,
    "like_a_better": 0.32,
    "area": 0.09,
    "odd_size": -0.07,
}
# These add to the logits of the counts 0, 1 and 2, and to the exponent of a power law over all counts.
PRIOR_RULE = {
    "constant": (-0.91, 0.46, 0.57, -0.51),
    "best_logit": (-0.54, -0.27, -0.17, -0.22),
}
PRIOR_TERMS = 4
# With less evidence than this, the thing is taken to be absent. It is not learned: people seldom ask about what is
# not there, so training would teach the model to guess 1 or 2.
MIN_EVIDENCE, ABSENCE_SLOPE = -2.4, 4


class Candidates(NamedTuple):
    """The boxes that score best for what is asked about, best first. Each field is (N, candidates, ...)."""

    regions: Tensor  # their indices in the batch
    mask: Tensor
    logits: Tensor
    phrase_logits: Tensor  # for each of the four phrases
    class_logits: Tensor  # for the everyday class that fits the box best
    corners: Tensor
    features: Tensor


class CountOpen(nn.Module):
    """Returns (N, 101) log probabilities of the counts 0 to 100."""

    needs_shared_space = needs_open_boxes = True
    uses_labels, counts_regions = False, "best"

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        counts: int,
        *,
        width: Size = 32,
        dropout: Rate = 0.2,
    ) -> None:
        super().__init__()
        self.gate_rule = nn.Parameter(torch.tensor(list(GATE_RULE.values())))
        self.prior_rule = nn.Parameter(torch.tensor(list(PRIOR_RULE.values())))
        self.gate_correction = correction(len(GATE_RULE), width, 1, dropout)
        self.count_correction = correction(len(GATE_RULE) + 3, width, PRIOR_TERMS + 1, dropout)

    @classmethod
    def untrained(cls, width: int) -> Self:
        """The rules alone, with corrections that are exactly zero."""
        model = cls(width, width, vocabulary=0, counts=0).eval()
        for parameter in (*model.gate_correction.parameters(), *model.count_correction.parameters()):
            nn.init.zeros_(parameter)
        return model

    def forward(self, batch: Batch) -> Tensor:
        boxes = best_candidates(batch)
        named_cues = question_cues(batch, boxes) | box_cues(boxes)
        cues = torch.stack([named_cues[name].expand_as(boxes.logits) for name in GATE_RULE], dim=2)
        cues = cues * boxes.mask[..., None]
        gates = (cues @ self.gate_rule + self.gate_correction(cues).squeeze(2)).float().masked_fill(~boxes.mask, NO_BOX)
        batch.show(regions=torch.zeros_like(batch.scores).scatter(1, boxes.regions, gates.sigmoid() * boxes.mask))

        ranked = functional.pad(gates, (0, CANDIDATES), value=NO_BOX).topk(CANDIDATES).values
        summary = torch.cat([cues[:, 0], ranked[:, :2] / 2, ranked.sigmoid().sum(1, keepdim=True).log1p()], dim=1)
        prior, log_sharpness = self.count_correction(summary).float().split([PRIOR_TERMS, 1], dim=1)
        prior = prior + torch.cat([named_cues[name] for name in PRIOR_RULE], dim=1) @ self.prior_rule
        counts = torch.arange(CANDIDATES + 1, device=gates.device)
        prior_terms = torch.stack([counts == 0, counts == 1, counts == 2, counts.log1p()])
        logits = log_sharpness.exp() * functional.pad(ranked.cumsum(1), (1, 0)) + prior @ prior_terms

        absent = ABSENCE_SLOPE * (MIN_EVIDENCE - evidence(boxes))
        if_present = functional.logsigmoid(-absent) + logits.log_softmax(1)
        if_absent = functional.logsigmoid(absent) + NO_BOX * counts
        return torch.logaddexp(if_present, if_absent)


def best_candidates(batch: Batch) -> Candidates:
    phrase_logits, mask = (batch.features @ batch.phrases.mT).float(), batch.is_open_box & batch.region_mask
    logits = (phrase_logits * phrase_logits.new_tensor(PHRASE_WEIGHTS)).sum(2)
    regions = logits.masked_fill(~mask, -torch.inf).topk(min(CANDIDATES, logits.shape[1])).indices
    examples = torch.arange(len(regions), device=regions.device)[:, None]
    fields = (
        mask,
        logits.masked_fill(~mask, NO_BOX),
        phrase_logits,
        batch.scores.logit(1e-5),
        batch.corners,
        batch.features,
    )
    return Candidates(regions, *(each[examples, regions] for each in fields))


def evidence(boxes: Candidates) -> Tensor:
    """(N, 1): the best logit, with or without qualifiers. A box that is clearly something else counts for less."""
    logits = boxes.logits.maximum(boxes.phrase_logits[..., 1])
    return (logits - 0.5 * boxes.class_logits).masked_fill(~boxes.mask, NO_BOX).amax(1, keepdim=True)


def question_cues(batch: Batch, boxes: Candidates) -> dict[str, Tensor]:
    """Each is (N, 1). Here and below, the constants bring a cue near to zero mean and unit spread."""
    _, noun, thing, described = batch.phrases.unbind(1)
    return {
        "constant": torch.ones_like(boxes.logits[:, :1]),
        "best_logit": boxes.logits[:, :1] + 2,
        "evidence": evidence(boxes) + 1,
        "has_adjective": (thing != noun).any(1, keepdim=True).float(),
        "has_description": (described != thing).any(1, keepdim=True).float(),
    }


def box_cues(boxes: Candidates) -> dict[str, Tensor]:
    """Each is (N, candidates), or (N, 1). In a pair of boxes, the first index is the box that is described."""
    logits, mask = boxes.logits, boxes.mask
    places = torch.arange(logits.shape[1], device=logits.device)
    is_better, is_other = (places < places[:, None]) & mask[:, None], (places != places[:, None]) & mask[:, None]
    below_best, weights = logits - logits[:, :1], masked_softmax(3 * logits, mask)

    # Duplicates overlap a better box. Twins overlap any box that scores about as well or better.
    pair_overlaps = overlaps(boxes.corners)
    iou, inside, covers = (pair_overlaps * is_better[..., None]).amax(2).unbind(2)
    is_distinct = (1 - 2 * iou).relu() * mask
    is_close_in_score = (logits[:, None] - logits[:, :, None]).clamp(max=0).exp()
    twins = ((pair_overlaps[..., 0] > 0.5) * is_other * is_close_in_score).sum(2)

    # Things of one kind in one picture look alike, and are of a similar size.
    directions = functional.normalize(boxes.features, dim=2)
    cosines = (directions @ directions.mT).float()
    cosine_to_best = (cosines * masked_softmax(3 * logits[:, None].expand_as(cosines), is_other)).sum(2)
    log_area = (boxes.corners[..., 2:] - boxes.corners[..., :2]).prod(2).clamp(min=1e-5).log()

    question, noun, thing, described = boxes.phrase_logits.unbind(2)
    return {
        "candidates": (below_best.exp() * is_distinct).sum(1, keepdim=True).clamp(min=1).log(),
        "below_best": below_best,
        "against_own_class": logits - boxes.class_logits,
        "question_gain": question - logits,
        "adjective_gain": thing - noun,
        "description_gain": described - thing,
        "iou_with_better": 3 * iou,
        "inside_better": 3 * inside,
        "covers_better": 3 * covers,
        "twins": twins.log1p(),
        "rank": (is_better * is_distinct[:, None]).sum(2).log1p(),
        "like_the_best": 5 * (cosine_to_best - 0.7) * is_other.any(2),
        "like_a_better": 5 * ((cosines * is_better).amax(2) - 0.8) * is_better.any(2),
        "area": log_area / 2 + 2,
        "odd_size": (log_area - (weights * log_area).sum(1, keepdim=True)).abs(),
    }
