import math

import numpy as np
import pytest
import torch
from regions import DEFAULTS, assert_equals_the_usual_recipe, assert_half_is_close, recipe_of

from lat.benchmarks.standins import save_centernet
from lat.pipeline.detectors.networks import centernet
from lat.pipeline.detectors.networks.centernet import CenterNetwork, Maps, running_max
from lat.pipeline.detectors.networks.centernet_decoding import decode


@pytest.fixture
def values(monkeypatch, tmp_path, weights):
    """CenterNet-104 with all its layers, at 3/16 of their width. The golden test runs the full width."""
    monkeypatch.setattr(centernet, "WIDTH", centernet.WIDTH * 3 // 16)
    monkeypatch.setattr(centernet, "POOL_WIDTH", centernet.POOL_WIDTH * 3 // 16)
    monkeypatch.setattr(centernet, "LEVELS", [(width * 3 // 16, blocks) for width, blocks in centernet.LEVELS])
    save_centernet(tmp_path / "centernet.pkl")
    files = {"weights": tmp_path / "centernet.pkl", "backbone": weights / "backbone"}
    return DEFAULTS["centernet"] | files | {"threshold": 0.05, "max_regions": 4, "precision": "float32"}


def test_tuned_detector_equals_the_plain_network(values, photos):
    assert_equals_the_usual_recipe(recipe_of(values), photos)


def test_half_precision_stays_close(values, photos):
    assert_half_is_close(values, photos)


def test_sizes_are_the_authors():
    with torch.device("meta"):
        counts = [sum(parameter.numel() for parameter in CenterNetwork(stacks).parameters()) for stacks in (1, 2)]
    assert counts == [104_844_152, 210_062_960]


@pytest.mark.parametrize("length", [1, 2, 7, 16])
def test_corner_pooling(length):
    x = torch.randn(2, 3, length, 5)
    for row in range(length):
        assert torch.equal(running_max(x, 2, from_end=True)[:, :, row], x[:, :, row:].amax(2))
        assert torch.equal(running_max(x, 2, from_end=False)[:, :, row], x[:, :, : row + 1].amax(2))


def best_peaks(maps, view):
    heat, found = maps.heat[view].sigmoid().numpy(), []
    for label, y, x in np.ndindex(heat.shape):
        if heat[label, y, x] == heat[label, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].max():
            dx, dy = maps.offset[view, :, y, x].tolist()
            tag = None if maps.tag is None else maps.tag[view, 0, y, x].item()
            found.append((float(heat[label, y, x]), label, x + dx, y + dy, tag))
    return sorted(found, reverse=True)[:70]


def decode_by_loops(maps, padded, size):
    rows, columns = maps[0].heat.shape[2:]

    def pixel(x, y, mirrored):
        x = columns - x if mirrored else x
        left, top = (whole // 2 - part // 2 for whole, part in zip(padded, size, strict=True))
        return x * padded[0] / columns - left, y * padded[1] / rows - top

    centres = [(s, label, *pixel(x, y, view)) for view in (0, 1) for s, label, x, y, _ in best_peaks(maps[2], view)]
    waiting = []
    for view in (0, 1):
        ends = best_peaks(maps[1], view)
        for first, label, xa, ya, tag in best_peaks(maps[0], view):
            for second, other, xb, yb, other_tag in ends:
                if label != other or abs(tag - other_tag) > 0.5 or xb < xa or yb < ya:
                    continue
                (x1, y1), (x2, y2) = pixel(xa, ya, view), pixel(xb, yb, view)
                x1, x2 = sorted([x1, x2])
                if min(x1, y1) <= -5 or x2 >= size[0] + 5 or y2 >= size[1] + 5:
                    continue
                x1, y1, x2, y2 = np.clip([x1, y1, x2, y2], 0, size * 2)
                n = 5 if (x2 - x1) * (y2 - y1) > 150**2 else 3
                for score, kind, x, y in centres:  # equations 1 and 2 of the CenterNet paper
                    across = ((n + 1) * x1 + (n - 1) * x2) / (2 * n) < x < ((n - 1) * x1 + (n + 1) * x2) / (2 * n)
                    down = ((n + 1) * y1 + (n - 1) * y2) / (2 * n) < y < ((n - 1) * y1 + (n + 1) * y2) / (2 * n)
                    if kind == label and across and down:
                        waiting.append([(first + second + score) / 3, label, x1, y1, x2, y2])
                        break
    done = []
    while waiting:
        waiting.remove(best := max(waiting))
        done.append(best)
        for box in (box for box in waiting if box[1] == best[1]):
            shared = math.prod(max(0, min(box[i + 2], best[i + 2]) - max(box[i], best[i]) + 1) for i in (2, 3))
            areas = sum((each[4] - each[2] + 1) * (each[5] - each[3] + 1) for each in (box, best))
            box[0] *= math.exp(-((shared / (areas - shared)) ** 2) / 0.5)
    return [box for box in done if box[0] >= 0.2]


@pytest.mark.parametrize("seed", range(3))
def test_decoding_equals_the_loops(seed):
    torch.manual_seed(seed)
    maps = [
        Maps(torch.randn(2, 3, 64, 96) - 3, torch.rand(2, 2, 64, 96), torch.randn(2, 1, 64, 96) if kind < 2 else None)
        for kind in range(3)
    ]
    wanted, found = decode_by_loops(maps, (383, 255), (361, 240)), decode(maps, range(2), (383, 255), (361, 240), 0.2)
    rows = torch.column_stack([found.scores, found.labels, found.boxes])[found.scores.argsort(descending=True)]
    assert len(wanted) > 10
    np.testing.assert_allclose(rows, wanted, atol=1e-3)
