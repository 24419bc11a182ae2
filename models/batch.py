"""`Batch`, the input of every model."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from .packing import Packing, Totals


@dataclass(frozen=True)
class Batch:
    """N examples, each an image with a question, padded to R regions and T words.

    Masks are True for real entries and False for padding, which comes last. Padding is not always zero: it can hold
    any finite value, so always apply the mask. Every question has at least one word. An image can have no regions,
    but R is always at least 1.

    Captioning has no question. There, `words`, `word_ids` and `word_mask` have a single row, shared by the batch, with
    one entry for each token of the output vocabulary. The mask is False for special tokens, which have no vector.

    Attributes:
        features: (N, R, C) float. V, the visual features of each region.
        boxes: (N, R, 5) float. B, each region's centre x, centre y, height, width and area, as fractions of the
            image's size. Note that height comes before width. `corners` gives x1, y1, x2, y2.
        labels: (N, R, D) float. L, the word vector of each region's class name. If the word settings ask for
            attributes, it is averaged with the vector of the region's attribute.
        label_ids: (N, R) integer. Each region's class, as a row number of `classes`.
        scores: (N, R) float. The detector's confidence in each region, from 0 to 1. For features that come without
            class labels, `labels`, `label_ids` and `scores` are all zero.
        region_mask: (N, R) bool. True for real regions.
        words: (N, T, D) float. Q, the vector of each word of the question. Q and L come from the same embedding, so
            they can be compared.
        word_ids: (N, T) integer. Each word's index in the model's training vocabulary, or -1 if it is not in it.
            Such a word still has its vector in `words`.
        word_mask: (N, T) bool. True for real words.
        subjects: (N,) integer. The position in the question of the word for what is counted, such as "dogs" in "how
            many dogs are there". It is the first plural, or else the third word (the last, in a shorter question).
        classes: (number of classes, D) float. The word vector of every class that the detector knows, whether or not
            it was found in these images.
        phrases: (N, 4, D) float. With a text tower such as `words: siglip`, its vectors of the whole question and of
            what is counted: "car", "red car" and "red car parked" for "how many red cars are parked". A question
            that asks for no count has its own vector in all four places. With other words, this is empty.
        answers: (number of answers, D) float. In VQA with a text tower, its vector of each answer. Otherwise empty.
        is_cell: (N, R) bool. With a text tower, True for a fixed part of the image, as `features: siglip` gives.
        is_open_box: (N, R) bool. With a text tower, True for a box from `features: owl`. The dot product of its V
            with one of the `phrases` is the detector's logit for that phrase.
        totals: The numbers of real regions and words in the batch, counted on the CPU. `real_regions` and
            `real_words` use them to avoid waiting for the GPU. A model seldom needs to read them.
        shown: The attention weights that `show` has collected for figures. None, as in training, collects nothing.
        counted: Internal. Remembers which masks `totals` was computed from.
    """

    features: Tensor
    boxes: Tensor
    labels: Tensor
    label_ids: Tensor
    scores: Tensor
    region_mask: Tensor
    words: Tensor
    word_ids: Tensor
    word_mask: Tensor
    subjects: Tensor = field(default_factory=Tensor)
    classes: Tensor = field(default_factory=Tensor)
    totals: Totals = field(default_factory=Totals)
    shown: dict[str, list[Tensor]] | None = None
    phrases: Tensor = field(default_factory=Tensor)
    answers: Tensor = field(default_factory=Tensor)
    is_cell: Tensor = field(default_factory=Tensor)
    is_open_box: Tensor = field(default_factory=Tensor)
    counted: tuple[Totals, Tensor, Tensor] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        """Forgets `totals` when `dataclasses.replace` has changed a mask, as they would now be wrong."""
        if self.counted:
            old_totals, old_region_mask, old_word_mask = self.counted
            masks_changed = old_region_mask is not self.region_mask or old_word_mask is not self.word_mask
            if masks_changed and old_totals is self.totals:
                object.__setattr__(self, "totals", Totals())
        object.__setattr__(self, "counted", (self.totals, self.region_mask, self.word_mask))

    def show(self, **weights: Tensor) -> None:
        """Records attention weights for figures. Pass `regions=` with shape (N, R), `words=` with (N, T), or both.

        A captioner calls this once for each word that it generates.
        """
        if self.shown is not None:
            for name, values in weights.items():
                self.shown.setdefault(name, []).append(values.detach().float())

    @property
    def real_regions(self) -> Packing:
        """Removes the padding from (N, R, ...) tensors with `pack`, and restores it with `pad`."""
        return Packing(self.region_mask, self.totals.regions, self.totals.spare)

    @property
    def real_words(self) -> Packing:
        """Removes the padding from (N, T, ...) tensors with `pack`, and restores it with `pad`."""
        return Packing(self.word_mask, self.totals.words, self.totals.spare)

    @property
    def subject_vectors(self) -> Tensor:
        """(N, D): the vector of the word that `subjects` points to."""
        return self.words.take_along_dim(self.subjects[:, None, None], dim=1).squeeze(1)

    @property
    def corners(self) -> Tensor:
        """(N, R, 4): the boxes as x1, y1, x2, y2, in fractions of the image's size."""
        centres = self.boxes[..., :2]
        half_sizes = self.boxes[..., 2:4].flip(-1) / 2  # flipped to (width, height), to match (x, y)
        return torch.cat([centres - half_sizes, centres + half_sizes], dim=-1)

    def first_words(self, count: int) -> "Batch":
        """This batch with every question truncated to `count` words."""
        if self.words.shape[1] <= count:
            return self
        # Upper bounds still hold after truncation, but exact word counts don't. A copy tells `__post_init__` so.
        totals = replace(self.totals) if self.totals.spare else Totals(self.totals.regions)
        truncated = {name: getattr(self, name)[:, :count] for name in ("words", "word_ids", "word_mask")}
        return replace(self, totals=totals, **truncated)
