import copy

import pytest
import timm
import torch
from standins import scramble_norms
from torch import nn

from lat.pipeline.detectors.networks.pooling import pool_boxes
from lat.pipeline.tuning.convolutions import tune


class Tangled(nn.Module):
    """Norms that follow a convolution in the listing, but must not be folded into it."""

    def __init__(self):
        super().__init__()
        self.shared, self.shared_norm = nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4)
        self.later, self.earlier_norm = nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4)
        self.changed, self.changed_norm = nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4)

    def forward(self, x):
        x = self.shared(x)
        x = self.later(self.earlier_norm(self.shared_norm(x) + x))
        return self.changed_norm(self.changed(x).relu_()).flatten(1)


def norms(model):
    return sum(isinstance(module, nn.BatchNorm2d) for module in model.modules())


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_byobnet", "test_convnext", "tangled"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@torch.no_grad()
def test_tuned_network_computes_the_plain_one(name, dtype):
    torch.manual_seed(0)
    plain = scramble_norms(Tangled() if name == "tangled" else timm.create_model(name, num_classes=0))
    tuned, images = copy.deepcopy(plain), torch.randn(2, 3, 64, 64)
    tune(tuned, lambda: tuned(images[:1]), dtype)
    assert norms(tuned) == (3 if name == "tangled" else 0)
    if dtype == torch.float32:
        torch.testing.assert_close(tuned(images), plain(images), atol=1e-4, rtol=1e-4)
    else:
        assert tuned(images).dtype == torch.float32
        assert torch.cosine_similarity(tuned(images), plain(images)).min() > 0.999


def test_pooling_is_the_mean_over_the_box():
    feature_map = torch.randn(5, 3, 4)
    per_pixel = feature_map.repeat_interleave(10, 1).repeat_interleave(20, 2)
    boxes = [[0, 0, 80, 30], [7, 3, 55, 24], [21, 11, 23, 12]]
    wanted = torch.stack([per_pixel[:, y1:y2, x1:x2].mean((1, 2)) for x1, y1, x2, y2 in boxes])
    torch.testing.assert_close(pool_boxes(feature_map, torch.tensor(boxes).float(), (80, 30)), wanted)
    corner = pool_boxes(feature_map, torch.tensor([[80.0, 30, 80, 30]]), (80, 30))
    torch.testing.assert_close(corner[0], feature_map[:, -1, -1])
