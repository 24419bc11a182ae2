"""Checks that every entry of `models` in params.yaml faces, and count_lat against the paper's equations."""

import copy
from dataclasses import fields, replace

import pytest
import torch
from torch.nn import functional

from lat.models.batch import Batch
from lat.models.count_lat import CountLAT
from lat.pipeline.params import read_params
from lat.pipeline.sources import ROOT
from lat.pipeline.training.settings import parse_model

C, D = 12, 8
MODELS = read_params(ROOT / "params.yaml")["models"]


def random_batch(regions, words):
    """Padding is filled with noise, so that any use of it shows."""
    n, r, t = len(regions), max(*regions, 1), max(words)
    return Batch(
        features=torch.randn(n, r, C),
        boxes=torch.rand(n, r, 5),
        labels=torch.randn(n, r, D),
        label_ids=torch.zeros(n, r, dtype=torch.long),
        scores=torch.rand(n, r),
        region_mask=torch.arange(r) < torch.tensor(regions)[:, None],
        words=torch.randn(n, t, D),
        word_ids=torch.zeros(n, t, dtype=torch.long),
        word_mask=torch.arange(t) < torch.tensor(words)[:, None],
    )


def resized(batch, rows, r, t):
    """The examples at `rows`, cut or padded to R and T."""

    def fit(name):
        tensor, length = getattr(batch, name)[rows], t if name.startswith("word") else r
        padding = [0, 0] * (tensor.ndim - 2) + [0, length - tensor.shape[1]]
        return functional.pad(tensor, padding, value=0 if name.endswith("mask") else 7)

    return Batch(**{field.name: fit(field.name) for field in fields(batch)})


def warmed(model):
    """In eval mode, with norm statistics that are not the identity."""
    for _ in range(3):
        model(random_batch([4, 2, 5], [3, 5, 2]))
    return model.eval()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=MODELS)
def model(request):
    return parse_model(request.param, MODELS[request.param] | {"width": 32}).make_model(C, D)


def test_output_ignores_neighbours_and_padding(model):
    regions, words = [3, 0, 6, 1], [5, 2, 1, 4]
    batch, model = random_batch(regions, words), warmed(model)
    alone = [model(resized(batch, [i], max(regions[i], 1), words[i])) for i in range(4)]
    torch.testing.assert_close(model(batch), torch.cat(alone))
    torch.testing.assert_close(model(batch), model(resized(batch, slice(None), 11, 9)))


def test_padding_stays_out_of_training_statistics(model):
    batch, twin = random_batch([3, 0, 6], [5, 2, 1]), copy.deepcopy(model)
    torch.testing.assert_close(model(batch), twin(resized(batch, slice(None), 11, 9)))
    torch.testing.assert_close(model.state_dict(), twin.state_dict())


@pytest.mark.parametrize("regions", [[0], [0, 0], [1], [0, 1], [0, 4]])
@pytest.mark.parametrize("training", [True, False])
def test_few_or_no_regions_give_finite_values(model, regions, training):
    output = model.train(training)(random_batch(regions, [3] * len(regions)))
    output.sum().backward()
    assert output.shape == (len(regions),)
    gradients = [parameter.grad for parameter in model.parameters() if parameter.grad is not None]
    assert all(tensor.isfinite().all() for tensor in (output, *gradients, *model.buffers()))


def test_every_parameter_gets_a_gradient(model):
    model(random_batch([3, 5, 2], [4, 2, 3])).square().sum().backward()
    assert [name for name, parameter in model.named_parameters() if not parameter.grad.any()] == []


def test_learns_a_small_set_by_heart(model):
    batch, counts = random_batch([3, 5, 2, 4, 0, 1], [4, 2, 3, 3, 5, 1]), torch.tensor([0.0, 3, 1, 5, 2, 2])
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(400):
        optimizer.zero_grad()
        functional.smooth_l1_loss(model(batch), counts).backward()
        optimizer.step()
    assert model(batch).round().tolist() == counts.tolist()


def equations(model, v, b, labels, q):
    """Equations 1 to 6 for one example, one number at a time."""
    m, n = len(v), len(q)

    def layer(block, x):
        linear, norm, _ = block
        normed = (linear.weight @ x - norm.running_mean) / (norm.running_var + norm.eps).sqrt()
        return (normed * norm.weight + norm.bias).clamp(min=0)

    def softmax(values):
        return [value.exp() / sum(other.exp() for other in values) for value in values]

    def last_state(words, suffix):
        w_i, w_h, b_i, b_h = (
            getattr(model.question.lstm, f"{name}_l0{suffix}")
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        h = c = torch.zeros(w_h.shape[1], dtype=torch.float64)
        for word in words:
            i, f, g, o = (w_i @ word + b_i + w_h @ h + b_h).chunk(4)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return h

    s, b_a = torch.zeros(m, n, dtype=torch.float64), 0.37  # any bias, to show that it cancels
    for i in range(m):
        o = layer(model.to_words[1], layer(model.to_words[0], torch.cat([v[i], b[i]])))
        for j in range(n):
            s[i, j] = model.score.weight[0] @ torch.tanh(o * labels[i] * q[j]) + b_a
    mu, nu = softmax([s[i, :].sum() for i in range(m)]), softmax([s[:, j].sum() for j in range(n)])
    weighted = [nu[j] * q[j] for j in range(n)]
    question = torch.cat([last_state(weighted, ""), last_state(weighted[::-1], "_reverse")])
    f = sum((mu[i] * layer(model.project, v[i]) for i in range(m)), torch.zeros_like(question))
    w_r = model.image_factor.weight.T @ model.core.weight[0] @ model.question_factor.weight
    count = sum(f[i] * question[j] * w_r[i, j] for i in range(len(f)) for j in range(len(f))) + model.core.bias[0]
    return count, mu, nu


@torch.no_grad()
def test_count_lat_agrees_with_the_equations():
    regions, words = [3, 0, 1, 5], [4, 3, 6, 1]
    model = warmed(CountLAT(C, D, width=14)).double()
    batch = random_batch(regions, words)
    batch = replace(batch, **{name: getattr(batch, name).double() for name in ("features", "boxes", "labels", "words")})
    assert model.core.weight.shape == (1, 11, 11)
    counts, (on_regions, on_words) = model(batch), model.attend(batch)
    for k, (m, n) in enumerate(zip(regions, words, strict=True)):
        count, mu, nu = equations(
            model, batch.features[k, :m], batch.boxes[k, :m], batch.labels[k, :m], batch.words[k, :n]
        )
        assert counts[k].item() == pytest.approx(count.item(), abs=1e-10)
        assert on_regions[k].tolist() == pytest.approx([*map(float, mu)] + [0] * (5 - m))
        assert on_words[k].tolist() == pytest.approx([*map(float, nu)] + [0] * (6 - n))
