"""MCAoAN's two fusions. Each returns (N, 2) logits, whose softmax weights the image and question vectors."""

import torch
from torch import Tensor, nn

from .dropout import Dropout
from .tucker import TuckerSide, fuse

DROPOUT = 0.2
MUTAN_INPUT, MUTAN_OUTPUT, MUTAN_DROPOUT = 310, 510, 0.5  # the MCAoAN paper gives no sizes, so these are MUTAN's


class AttentionFusion(nn.Module):
    """Three linear layers, with 1024, 512 and 2 outputs at the published width. The paper lists no activations."""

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
    """MUTAN's Tucker fusion (Ben-younes et al. 2017), then a linear layer with two outputs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_image, self.from_question = (
            TuckerSide(width, MUTAN_INPUT, MUTAN_OUTPUT, MUTAN_DROPOUT) for _ in range(2)
        )
        self.output = nn.Sequential(Dropout(DROPOUT), nn.Linear(MUTAN_OUTPUT, 2))

    def forward(self, image: Tensor, question: Tensor) -> Tensor:
        return self.output(fuse(self.from_image(image), self.from_question(question)))
