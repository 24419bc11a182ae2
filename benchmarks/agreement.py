"""How well two sets of regions agree."""

from collections.abc import Sequence

import numpy as np
import torch
from torchvision.ops import box_iou

from ..pipeline.store.image_regions import Regions

MATCH_IOU = 0.9


def agreement(ours: Sequence[Regions], plain: Sequence[Regions]) -> dict[str, float]:
    """The share of `plain`'s regions that one of ours matches in label and box, and the cosine of those pairs' V."""
    cosines = []
    for mine, theirs in zip(ours, plain, strict=True):
        overlap = box_iou(torch.tensor(theirs.boxes).float(), torch.tensor(mine.boxes)).numpy()
        overlap *= np.equal.outer(np.asarray(theirs.labels), np.asarray(mine.labels))
        for row, candidates in enumerate(overlap):
            if candidates.max(initial=0) >= MATCH_IOU:
                match = candidates.argmax()
                a, b = theirs.features[row].astype(np.float32), mine.features[match].astype(np.float32)
                cosines.append(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
                overlap[:, match] = 0  # each of ours matches once
    total = sum(len(each.boxes) for each in plain)
    return {
        "regions": total,
        "matched": len(cosines) / total,
        "cosine_mean": float(np.mean(cosines)),
        "cosine_median": float(np.median(cosines)),
        "cosine_min": float(np.min(cosines)),
    }
