"""Outputs of other authors' code, and the generated weights and inputs that it was run on.

Each JSON file here names its source repository and commit, and lists what was replaced to run that code. The weights
and inputs are not stored. They come from NumPy's `RandomState`, whose stream never changes, seeded by each tensor's
name. Changing anything that this module generates makes the stored outputs invalid.
"""

import json
import math
import zlib
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from lat.models.batch import Batch

FEATURE_WIDTH, WORD_WIDTH, VOCABULARY, ANSWERS = 24, 300, 20, 9
REGION_COUNTS, WORD_COUNTS = [12, 5, 14, 10], [3, 14, 6, 1]  # BAN's counter keeps 10 regions; questions fill 14 words


def read_golden(name):
    """Returns the constructor arguments or settings for our code, and the outputs of theirs."""
    content = json.loads(Path(__file__).with_name(f"{name}.json").read_text())
    return content["settings"], {key: np.array(values) for key, values in content["outputs"].items()}


def random_state(name):
    return np.random.RandomState(zlib.crc32(name.encode()))


def uniform(name, shape, low=-1.0, high=1.0):
    values = random_state(name).uniform(low, high, tuple(shape))
    return torch.tensor(values, dtype=torch.float32)


def integers(name, shape, low, high):
    return torch.from_numpy(random_state(name).randint(low, high, tuple(shape), dtype=np.int64))


def matrix(name, shape, gain):
    """Uniform weights with variance gain² / fan_in. One byte is drawn per weight, as CenterNet has 210 million."""
    signed_bytes = np.frombuffer(random_state(name).bytes(math.prod(shape)), dtype=np.int8)
    values = torch.from_numpy(signed_bytes.astype(np.float32)).view(shape)
    return values.add_(0.5).mul_(gain * math.sqrt(3 / math.prod(shape[1:])) / 128)


def model_weights(model):
    """A state dict for a VQA or captioning model. The scales keep attention neither uniform nor one-hot."""
    weights = {}
    for name, tensor in model.state_dict().items():
        if name.endswith("original0"):  # weight norm's gain is the norm of the whole matrix
            rows = len(model.get_parameter(name.replace("original0", "original1")))
            gives_attention = name.startswith(("visual.score", "visual.maps.parametrizations"))
            weights[name] = uniform(name, tensor.shape, 0.8, 1.2) * math.sqrt(rows) * (6 if gives_attention else 1)
        elif tensor.ndim == 1 and name.endswith(("weight", "steps")):  # LayerNorm's gain, and the counter's slopes
            weights[name] = uniform(name, tensor.shape, 0.5, 1.5)
        elif name.endswith("bias") or tensor.ndim == 1:
            weights[name] = uniform(name, tensor.shape, -0.3, 0.3)
        else:
            weights[name] = matrix(name, tensor.shape, gain=1.5 if tensor.ndim == 2 else 4)
    return weights


def word_vectors():
    return uniform("word vectors", (VOCABULARY, WORD_WIDTH))


def question_batch():
    """Four examples. Padding holds noise, so that any use of it changes the output."""
    examples, regions, words = len(REGION_COUNTS), max(REGION_COUNTS), max(WORD_COUNTS)
    centres = uniform("centres", (examples, regions, 2), 0.3, 0.7)
    sides = uniform("sides", (examples, regions, 2), 0.1, 0.6)
    word_ids = integers("word ids", (examples, words), 0, VOCABULARY)
    return Batch(
        features=uniform("features", (examples, regions, FEATURE_WIDTH), -2, 2),
        boxes=torch.cat([centres, sides, sides.prod(2, keepdim=True)], dim=2),
        labels=torch.zeros(examples, regions, WORD_WIDTH),
        label_ids=torch.zeros(examples, regions, dtype=torch.long),
        scores=torch.ones(examples, regions),
        region_mask=torch.arange(regions) < torch.tensor(REGION_COUNTS)[:, None],
        words=word_vectors()[word_ids],
        word_ids=word_ids,
        word_mask=torch.arange(words) < torch.tensor(WORD_COUNTS)[:, None],
    )


def caption_tokens(tokens):
    """Two captions of four words for each example of `question_batch`."""
    return integers("captions", (len(REGION_COUNTS), 2, 4), 1, tokens)


def detector_weights(network, gains, biases):
    """A state dict for a deep residual network. `gains` scales the layers whose names contain one of its keys.

    A random network gives nearly the same output everywhere, so one class would always win. `biases` comes from the
    golden file. It centres a few outputs of each last layer, so that they compete, and the others are ruled out.
    """
    weights = {}
    for name, tensor in network.state_dict().items():
        gain = math.prod(value for part, value in gains.items() if part in name)
        if name in biases:
            weights[name] = torch.full(tensor.shape, -1000.0)
            weights[name][biases[name]["outputs"]] = torch.tensor(biases[name]["values"])
        elif not tensor.is_floating_point():
            weights[name] = torch.zeros(tensor.shape, dtype=tensor.dtype)
        elif tensor.ndim > 1:
            weights[name] = matrix(name, tensor.shape, gain)
        elif name.endswith("running_var"):
            weights[name] = uniform(name, tensor.shape, 0.8, 1.2)
        elif name.endswith("weight"):
            weights[name] = uniform(name, tensor.shape, 0.8, 1.2) * gain
        else:
            weights[name] = uniform(name, tensor.shape, -0.1, 0.1)
    return weights


def genome_weights(network, biases):
    gains = {"stem.conv1.weight": 0.02, "conv3.norm": 0.5, "anchor_deltas": 0.3, "cls_score": 10, "cls_embedding": 4}
    return detector_weights(network, gains, biases)


def centernet_weights(network, biases):
    return detector_weights(network, {"bn2": 0.5}, biases)


def picture(width, height):
    """Squares of random colours, with noise so that no two cells of a feature map tie."""
    squares = random_state("squares").randint(0, 224, (height // 12 + 1, width // 12 + 1, 3), dtype=np.uint8)
    noise = random_state("noise").randint(0, 32, (height, width, 3), dtype=np.uint8)
    return Image.fromarray(squares.repeat(12, axis=0).repeat(12, axis=1)[:height, :width] + noise)


def keypoint_maps(kind, rows, columns):
    """CenterNet's heat, offset and tag maps of three classes, for an image and its mirror image."""
    heat = uniform(f"{kind} heat", (2, 3, rows, columns), 0, 1)
    # A long tail of logits spreads out the best peaks' scores, so that rounding can't reorder them.
    heat = -torch.log1p(-heat * 0.99999) - 7
    return heat, uniform(f"{kind} offset", (2, 2, rows, columns), 0, 1), uniform(f"{kind} tag", (2, 1, rows, columns))
