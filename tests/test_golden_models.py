"""The VQA and captioning models against outputs of the public code, on the same weights. See tests/golden."""

from dataclasses import replace

import pytest
import torch
from golden import (
    ANSWERS,
    FEATURE_WIDTH,
    VOCABULARY,
    WORD_WIDTH,
    caption_tokens,
    model_weights,
    question_batch,
    read_golden,
)
from numpy.testing import assert_allclose

from lat.models.ban import Ban
from lat.models.captioner import Captioner
from lat.models.layers.decoding import teacher_forced
from lat.models.mcan import Mcan
from lat.models.murel import Murel
from lat.models.updn import UpDn

# Both sides ran in float64, so that rounding can't hide a difference. The stored outputs have seven digits.
TOLERANCE = {"rtol": 1e-6, "atol": 1e-7}
# MCAN's own LayerNorm adds its epsilon to the standard deviation, and PyTorch's adds it to the variance.
MCAN_TOLERANCE = {"rtol": 1e-6, "atol": 3e-6}


def with_generated_weights(model):
    model.load_state_dict(model_weights(model))
    return model.double().eval().requires_grad_(False)


@pytest.fixture
def batch():
    batch = question_batch()
    return replace(batch, features=batch.features.double(), boxes=batch.boxes.double(), words=batch.words.double())


@pytest.mark.parametrize(("name", "model_class"), [("updn", UpDn), ("murel", Murel), ("ban", Ban), ("mcan", Mcan)])
def test_vqa_logits_equal_the_public_codes(name, model_class, batch):
    settings, expected = read_golden(name)
    model = with_generated_weights(model_class(FEATURE_WIDTH, WORD_WIDTH, VOCABULARY, ANSWERS, **settings))
    assert_allclose(model(batch), expected["logits"], **(MCAN_TOLERANCE if name == "mcan" else TOLERANCE))


def test_caption_log_probs_equal_the_public_codes(batch):
    settings, expected = read_golden("captioner")
    tokens = expected["log_probs"].shape[-1]
    decoder = with_generated_weights(Captioner(FEATURE_WIDTH, WORD_WIDTH, tokens, **settings))(batch)
    logits = decoder.logits(teacher_forced(decoder, caption_tokens(tokens)))
    assert_allclose(torch.log_softmax(logits, dim=-1), expected["log_probs"], **TOLERANCE)
