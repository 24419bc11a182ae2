"""Checks for every entry of `models` in params.yaml, at a small size. Run them with `python -m pytest -k KEY`."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import torch
from batches import VOCABULARY, C, D, random_batch, resized, with_tokens
from safetensors.torch import load, save
from torch import nn
from torch.testing import assert_close

from lat.models.irlc import Choices
from lat.models.layers.decoding import teacher_forced
from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.training.settings import model_class, parse_model, read_model

PARAMS = read_params(ROOT / "params.yaml")
PARAMS["models"]["updn_relu"] = {"like": "updn_lat", "activation": "relu"}
ANSWERS = ["yes", "2", "red", "no", "2", "cat"]
CAPTIONS = ["a cat", "a red cat", "two cats", "a cup", "two red cups", "cat"]
EXAMPLES = pa.table(
    {
        "source": ["vqa"] * 6,
        "split": ["train"] * 6,
        "count": [0, 3, 1, 4, 0, 1],
        "answer": ANSWERS,
        "answers": [[answer] * 10 for answer in ANSWERS],
        "captions": [[caption] for caption in CAPTIONS],
    }
)
WANTED = {"vqa": ANSWERS, "captioning": CAPTIONS}


class Subject:
    """A model with its task, giving one tensor whatever the task."""

    def __init__(self, key):
        values = read_model(PARAMS, key).model_dump()
        values |= {name: 40 for name, value in values.items() if name.endswith("width") and value}
        values |= {name: 2 for name in ("depth", "glimpses", "heads") if name in values}
        values |= {name: 1 for name in ("min_answer_count", "min_word_count") if name in values}
        self.settings = parse_model(key, values)
        self.task = self.settings.make_task()
        self.task.outputs = self.task.choose_outputs(EXAMPLES)
        compares_with_text = getattr(model_class(self.settings.source, "source"), "needs_shared_space", False)
        self.feature_width = D if compares_with_text else C
        self.model = self.build()

    def build(self):
        return self.settings.make_model(self.feature_width, D, self.task.sizes(VOCABULARY))

    def batch(self, regions, words):
        batch = random_batch(regions, words)
        batch = replace(batch, features=batch.features[..., : self.feature_width])
        return batch if self.task.has_question else with_tokens(batch, len(self.task.outputs))

    def resized(self, batch, rows, r, t):
        return resized(batch, rows, r, t if self.task.has_question else None)

    def output(self, batch, model=None):
        output = (model or self.model)(batch)
        if isinstance(output, Choices):
            return (output.logits + output.interactions.sum(1)).tanh().sum(1)
        if self.task.has_question:
            return output
        return output.logits(
            teacher_forced(
                output, torch.tensor([2, 4, 3], device=batch.features.device).expand(len(batch.features), 2, 3)
            )
        )

    def without_dropout(self):
        for module in self.model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        return self

    def warmed(self):
        """In eval mode, with norm statistics that are not the identity."""
        for _ in range(3):
            self.output(self.batch([4, 2, 5], [3, 5, 2]))
        self.model.eval()
        return self


@cache
def architectures():
    """One key for each network that learns. Entries that differ only in size or recipe share one."""
    found = {}
    for key in PARAMS["models"]:
        subject = Subject(key)
        if list(subject.model.parameters()):
            ablation = getattr(subject.settings, "without", None)
            found.setdefault((subject.settings.source, ablation, tuple(subject.model.state_dict())), key)
    return list(found.values())


@pytest.fixture(params=architectures())
def subject(request):
    torch.manual_seed(0)
    return Subject(request.param)


def test_output_ignores_neighbours_and_padding(subject):
    regions, words = [3, 0, 12, 1], [5, 2, 1, 16]
    batch, output = subject.batch(regions, words), subject.warmed().output
    alone = [output(subject.resized(batch, [i], max(regions[i], 1), words[i])) for i in range(4)]
    assert_close(output(batch), torch.cat(alone), atol=1e-4, rtol=1e-4)
    assert_close(output(batch), output(subject.resized(batch, slice(None), 15, 19)), atol=1e-4, rtol=1e-4)


def test_padding_stays_out_of_training_statistics(subject):
    batch, twin = subject.batch([3, 0, 6], [5, 2, 1]), copy.deepcopy(subject.without_dropout().model)
    assert_close(subject.output(batch), subject.output(subject.resized(batch, slice(None), 11, 9), twin))
    assert_close(subject.model.state_dict(), twin.state_dict())


@pytest.mark.parametrize("training", [True, False])
def test_few_or_no_regions_give_finite_values(subject, training):
    model = subject.model.train(training)
    for regions in [[0], [0, 0], [1], [0, 1], [0, 4]]:
        output = subject.output(subject.batch(regions, [3] * len(regions)))
        output.sum().backward()
        assert len(output) == len(regions)
        gradients = [parameter.grad for parameter in model.parameters() if parameter.grad is not None]
        assert all(tensor.isfinite().all() for tensor in (output, *gradients, *model.buffers()))


def test_half_precision_stays_close_and_finite(subject):
    batch = subject.batch([3, 0, 12, 1], [5, 2, 1, 4])
    exact = subject.warmed().output(batch)
    # oneDNN's LSTM refuses bfloat16 on a CPU without the instructions.
    with torch.backends.mkldnn.flags(torch.cpu._is_avx512_bf16_supported(), allow_tf32=None), torch.autocast("cpu"):
        rounded = subject.output(batch)
    rounded.float().square().sum().backward()
    assert rounded.dtype == torch.bfloat16 or subject.settings.precision == "float32"
    assert (rounded - exact).norm() < 0.1 * exact.norm()
    assert all(parameter.grad.isfinite().all() for parameter in subject.model.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_cpus_output_and_trains_in_half_precision(subject):
    batch = subject.batch([3, 0, 12, 1, 2, 2], [5, 2, 1, 4, 3, 3])
    wanted = subject.warmed().output(batch)
    batch = replace(batch, **{name: value.cuda() for name, value in vars(batch).items() if torch.is_tensor(value)})
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        assert_close(subject.output(batch, subject.model.cuda()).cpu(), wanted, atol=1e-3, rtol=1e-3)
    with torch.autocast("cuda", torch.bfloat16):
        targets = subject.task.targets(EXAMPLES)[np.arange(6)].cuda()
        loss = subject.task.batch_loss(subject.model.train(), batch, targets, epoch=30)
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in subject.model.parameters())


def test_every_parameter_gets_a_gradient(subject):
    subject.output(subject.batch([3, 11, 2], [4, 2, 3])).square().sum().backward()
    assert [name for name, parameter in subject.model.named_parameters() if not parameter.grad.any()] == []


def test_labels_are_read_exactly_when_the_model_says_so(subject):
    batch = subject.batch([3, 5], [4, 2])
    batch.labels.requires_grad_()
    subject.output(batch).square().sum().backward()
    assert (batch.labels.grad is not None) == getattr(subject.model, "uses_labels", True)


def test_what_it_shows_is_one_weight_per_real_region_and_word(subject):
    batch, captions = subject.batch([3, 0, 12], [5, 2, 1]), ["a cat"] * 3
    shown = subject.task.attention(subject.warmed().model, batch, captions)
    if not shown:
        pytest.skip("this model shows no attention")
    assert all(weights.min() >= 0 for weights in shown.values())
    if "regions" in shown:
        assert shown["regions"].shape[::2] == batch.region_mask.shape
        assert shown["regions"][0, :, :3].any()
    if "words" in shown:
        assert shown["words"].shape == batch.word_mask.shape


def test_learns_a_small_set_by_heart(subject):
    model, task = subject.without_dropout().model, subject.task
    batch, targets = subject.batch([3, 5, 2, 4, 0, 1], [4, 2, 3, 3, 5, 1]), task.targets(EXAMPLES)[np.arange(6)]
    optimizer, wanted = (
        torch.optim.Adam(model.parameters(), 0.01),
        WANTED.get(subject.settings.task, EXAMPLES["count"].to_pylist()),
    )
    for _ in range(40):
        for _ in range(10):
            optimizer.zero_grad()
            task.batch_loss(model, batch, targets, epoch=1).backward()
            optimizer.step()
        if (predicted := task.predict(model(batch))) == wanted:
            break
    assert predicted == wanted


def test_output_is_identical_after_reload(subject):
    batch, other = subject.batch([3, 0, 6], [5, 2, 1]), subject.build().eval()
    other.load_state_dict(load(save(subject.warmed().model.state_dict())))
    assert torch.equal(subject.output(batch), subject.output(batch, other))
