"""The one input that every model takes."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from .packing import Packing, Totals


@dataclass(frozen=True)
class Batch:
    """Masks are true on real entries, which come first. Padding holds any finite value.

    Every question has a word. An image may have no region, but R is at least 1.
    A captioner has no question: its words are those that it can write, as one row that the whole batch shares.
    """

    features: Tensor  # (N, R, C): V
    boxes: Tensor  # (N, R, 5): B, as centre x, centre y, height, width and area, in fractions of the image
    labels: Tensor  # (N, R, D): L
    label_ids: Tensor  # (N, R)
    scores: Tensor  # (N, R)
    region_mask: Tensor  # (N, R)
    words: Tensor  # (N, T, D): Q
    word_ids: Tensor  # (N, T): places in the vocabulary that the model was trained with, or -1
    word_mask: Tensor  # (N, T)
    subjects: Tensor = field(default_factory=Tensor)  # (N,): the place of the word that names what is counted
    classes: Tensor = field(default_factory=Tensor)  # (classes, D): L of every class, found or not
    totals: Totals = field(default_factory=Totals)
    shown: dict[str, list[Tensor]] | None = None  # where `show` leaves attention, when someone wants to see it
    counted: tuple[Totals, Tensor, Tensor] | None = field(default=None, repr=False)  # the masks that `totals` count

    def __post_init__(self) -> None:
        """`replace` with another mask must not keep the old one's totals."""
        if self.counted:
            totals, regions, words = self.counted
            if totals is self.totals and (regions is not self.region_mask or words is not self.word_mask):
                object.__setattr__(self, "totals", Totals())
        object.__setattr__(self, "counted", (self.totals, self.region_mask, self.word_mask))

    def show(self, **weights: Tensor) -> None:
        """A model tells what it attended to: `regions` (N, R) and `words` (N, T). A captioner does at each step."""
        if self.shown is not None:
            for name, values in weights.items():
                self.shown.setdefault(name, []).append(values.detach().float())

    @property
    def real_regions(self) -> Packing:
        return Packing(self.region_mask, self.totals.regions, self.totals.spare)

    @property
    def real_words(self) -> Packing:
        return Packing(self.word_mask, self.totals.words, self.totals.spare)

    @property
    def subject_vectors(self) -> Tensor:
        return self.words.take_along_dim(self.subjects[:, None, None], dim=1).squeeze(1)

    @property
    def corners(self) -> Tensor:
        """(N, R, 4): x1, y1, x2, y2, in fractions of the image."""
        centres, halves = self.boxes[..., :2], self.boxes[..., 2:4].flip(-1) / 2
        return torch.cat([centres - halves, centres + halves], dim=-1)

    def first_words(self, count: int) -> "Batch":
        if self.words.shape[1] <= count:
            return self
        totals = replace(self.totals) if self.totals.spare else Totals(self.totals.regions)
        cut = {name: getattr(self, name)[:, :count] for name in ("words", "word_ids", "word_mask")}
        return replace(self, totals=totals, **cut)
