"""MCAoAN's two fusions. Each gives (N, 2) logits: how much to take from the image, and from the question."""

import torch
from torch import Tensor, nn

from .dropout import Dropout
from .tucker import TuckerSide, fuse

DROPOUT = 0.2
MUTAN_INPUT, MUTAN_OUTPUT, MUTAN_DROPOUT = 310, 510, 0.5  # the paper gives none: these are MUTAN's own


class AttentionFusion(nn.Module):
    """As the paper lists it, with no activation: FC(1024), FC(512) and FC(2) at the published width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2 * width, width),
            Dropout(DROPOUT),
            nn.Linear(width, width // 2),
            Dropout(DROPOUT),
            nn.Linear(width // 2, 2),
        )

    def forward(self, image: Tensor, question: Tensor) -> Tensor:
        return self.layers(torch.cat([image, question], dim=1))


class MutanFusion(nn.Module):
    """A Tucker fusion of low rank (Ben-younes et al. 2017), then FC(2)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_image, self.from_question = (
            TuckerSide(width, MUTAN_INPUT, MUTAN_OUTPUT, MUTAN_DROPOUT) for _ in range(2)
        )
        self.output = nn.Sequential(Dropout(DROPOUT), nn.Linear(MUTAN_OUTPUT, 2))

    def forward(self, image: Tensor, question: Tensor) -> Tensor:
        return self.output(fuse(self.from_image(image), self.from_question(question)))
