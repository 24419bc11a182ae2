"""The "detect" baseline of Chattopadhyay et al. 2017. It has nothing to train."""

from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch

__all__ = ["CountDetect"]


class CountDetect(nn.Module):
    """Finds the class with the highest cosine similarity to the question's subject. Returns its (N,) region counts."""

    counts_regions = "open"

    def __init__(self, feature_width: int, word_width: int) -> None:
        super().__init__()

    def forward(self, batch: Batch) -> Tensor:
        nearest = (batch.subject_vectors @ functional.normalize(batch.classes).T).argmax(1, keepdim=True)
        counted = (batch.label_ids == nearest) & batch.region_mask
        batch.show(regions=counted, words=functional.one_hot(batch.subjects, batch.words.shape[1]))
        return counted.sum(1).float()
