"""CenterNet and the Genome detector against outputs of their authors' code, on the same weights. See tests/golden."""

from types import SimpleNamespace

import pytest
import torch
from golden import centernet_weights, genome_weights, keypoint_maps, picture, read_golden
from numpy.testing import assert_allclose, assert_array_equal
from regions import needs_detectron2

from lat.pipeline.detectors import centernet, genome
from lat.pipeline.detectors.networks import detectron
from lat.pipeline.detectors.networks.centernet import CenterNetwork, Maps
from lat.pipeline.detectors.networks.centernet_decoding import decode


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def load_detector(module, files, **settings):
    settings = module.Settings(source=module.__file__, weights="generated", **settings)
    files = {role: SimpleNamespace(path=path) for role, path in files.items()}
    return settings.load(files, torch.device("cpu"), torch.float32)


def detect(detector, size):
    (found,) = detector.detect(detector.prepare(picture(*size), "picture")[None], [tuple(size)])
    return found


def assert_same_regions(found, expected):
    assert_array_equal(found.labels, expected["labels"])
    assert_allclose(found.scores, expected["scores"], rtol=0, atol=3e-5)
    assert_allclose(found.boxes, expected["boxes"], rtol=0, atol=1e-3)


def test_centernet_104_equals_the_authors_code_from_pixels_to_boxes(monkeypatch):
    settings, expected = read_golden("centernet")
    with torch.device("meta"):
        network = CenterNetwork(stacks=2)
    # As a file, these weights would take 840 MB.
    monkeypatch.setattr(centernet, "read_state_dict", lambda _: centernet_weights(network, settings["biases"]))
    detector = load_detector(centernet, {"weights": None}, backbone="unused", threshold=settings["threshold"])
    outputs = []
    detector.model.register_forward_hook(lambda _module, _inputs, maps: outputs.extend(maps))

    found = detect(detector, settings["size"])

    for kind, maps in zip(("tl", "br", "ct"), outputs, strict=True):
        for name in ("heat", "offset") if kind == "ct" else ("heat", "offset", "tag"):
            samples = getattr(maps, name)[:, :2, 3::12, 5::12].flatten()
            assert_allclose(samples, expected[f"{kind}_{name}"], rtol=0, atol=1e-4, err_msg=f"{kind} {name}")
    assert_same_regions(found, expected)


def test_centernet_decoding_equals_the_authors_code():
    """On an image with room for boxes over 150 pixels a side, which have a rule of their own."""
    settings, expected = read_golden("centernet_decoding")
    maps = [Maps(*keypoint_maps(kind, rows=96, columns=128)) for kind in ("tl", "br", "ct")]
    found = decode(maps, range(2), (511, 383), tuple(settings["size"]), settings["threshold"])
    assert_same_regions(found[found.scores.argsort(descending=True)], expected)


@needs_detectron2
def test_genome_equals_py_bottom_up_attention(monkeypatch, tmp_path):
    settings, expected = read_golden("genome")
    weights = genome_weights(genome.build_network(attributes=True)[0], settings["biases"])
    monkeypatch.setattr(detectron, "read_state_dict", lambda _: weights)
    files = {"weights": None, "classes": tmp_path / "classes.txt", "attributes": tmp_path / "attributes.txt"}
    for role, count in (("classes", 1600), ("attributes", 400)):
        files[role].write_text("".join(f"name {index}\n" for index in range(count)))
    detector = load_detector(genome, files, backbone="detector", threshold=0)

    def keep_listed_proposals(_module, _inputs, output):
        """The region head would take half a minute on all of them."""
        (proposals,), losses = output
        assert len(proposals) == expected["proposal_count"]
        return [proposals[torch.tensor(settings["proposals"])]], losses

    detector.model.proposal_generator.register_forward_hook(keep_listed_proposals)

    found = detect(detector, settings["size"])

    assert_same_regions(found, expected)
    assert_array_equal(found.attributes, expected["attributes"])
    assert_allclose(found.features[:, :: settings["feature_step"]], expected["features"], rtol=0, atol=1e-4)
