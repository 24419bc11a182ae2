"""The counting baselines and count_lat's ablations against their equations, written as loops over one example."""

import itertools

import pytest
import torch
from batches import VOCABULARY, C, D, doubled, random_batch, warmed
from torch.nn import functional
from torch.testing import assert_close

from lat.models.count_lat import CountLAT
from lat.models.irlc import Irlc
from lat.models.mcb import Mcb
from lat.models.mutan import Mutan
from lat.models.rcn import Rcn

REGIONS, WORDS = [3, 0, 1, 5], [4, 3, 6, 1]
ANSWERS, GLIMPSES = 5, 2


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def batch(seeded):
    return doubled(random_batch(REGIONS, WORDS))


def examples(batch):
    """Each example's V, B, L and Q, without padding."""
    for k, (m, n) in enumerate(zip(REGIONS, WORDS, strict=True)):
        yield batch.features[k, :m], batch.boxes[k, :m], batch.labels[k, :m], batch.words[k, :n]


def zeros(size):
    return torch.zeros(size, dtype=torch.float64)


def softmax(logits):
    return [logit.exp() / sum(other.exp() for other in logits) for logit in logits]


def attend(logits, rows):
    """Zero if there are no rows."""
    return sum((weight * row for weight, row in zip(softmax(logits), rows, strict=True)), zeros(rows.shape[1]))


def recurrent_weights(layer, suffix=""):
    return [getattr(layer, f"{name}_l0{suffix}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]


def lstm_states(layer, inputs, suffix=""):
    w_x, w_h, b_x, b_h = recurrent_weights(layer, suffix)
    h, c, states = zeros(layer.hidden_size), zeros(layer.hidden_size), []
    for x in inputs:
        i, f, g, o = (w_x @ x + b_x + w_h @ h + b_h).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        states.append(h)
    return states


def last_gru_state(layer, inputs):
    w_x, w_h, b_x, b_h = recurrent_weights(layer)
    h = zeros(layer.hidden_size)
    for x in inputs:
        (r_x, z_x, n_x), (r_h, z_h, n_h) = (w_x @ x + b_x).chunk(3), (w_h @ h + b_h).chunk(3)
        r, z = torch.sigmoid(r_x + r_h), torch.sigmoid(z_x + z_h)
        h = (1 - z) * torch.tanh(n_x + r * n_h) + z * h
    return h


def tucker_fusion(x_side, x, y_side, y):
    """MUTAN's fusion, through the full core tensor. Each of its slices is a sum of five outer products."""
    projections, factors = [], []
    for (_, project, _, factor, _), values in ((x_side, x), (y_side, y)):
        # A constant 1 carries the factor's bias.
        projections.append(functional.pad(torch.tanh(project.weight @ values + project.bias), (0, 1), value=1))
        factors.append(torch.column_stack([factor.weight, factor.bias]).chunk(5))
    fused = []
    for k in range(len(factors[0][0])):
        core_slice = sum(torch.outer(m[k], n[k]) for m, n in zip(*factors, strict=True))
        fused.append(projections[0] @ core_slice @ projections[1])
    return torch.stack(fused)


def test_mutan_agrees_with_a_tucker_decomposition(batch):
    model = Mutan(C, D, VOCABULARY, ANSWERS, question_width=6, side_width=4, width=7).double().eval()
    for output, (v, _, _, words) in zip(model(batch), examples(batch), strict=True):
        q = last_gru_state(model.question.gru, words)
        logits = [model.score[1].weight @ tucker_fusion(model.region_side, v_i, model.asking_side, q) for v_i in v]
        image = torch.cat([attend([logit[g] for logit in logits], v) for g in range(GLIMPSES)])
        assert_close(output, model.classifier[1](tucker_fusion(model.image_side, image, model.answering_side, q)))


def compact_bilinear(x_sketch, x, y_sketch, y):
    """The count sketch of the outer product, with no FFT. Then the signed square root and L2 normalisation."""
    z = [0.0] * x_sketch.width
    x_terms = zip(x_sketch.places.tolist(), (x_sketch.signs * x).tolist(), strict=True)
    y_terms = zip(y_sketch.places.tolist(), (y_sketch.signs * y).tolist(), strict=True)
    for (x_bucket, x_value), (y_bucket, y_value) in itertools.product(x_terms, y_terms):
        z[(x_bucket + y_bucket) % len(z)] += x_value * y_value
    z = torch.tensor(z, dtype=torch.float64)
    return functional.normalize(z.sign() * z.abs().sqrt(), dim=0)


@pytest.mark.parametrize("sketch_width", [16, 17])  # a real FFT treats even and odd lengths differently
def test_mcb_agrees_with_a_count_sketch_of_the_outer_product(batch, sketch_width):
    sizes = {"question_width": 4, "sketch_width": sketch_width, "attention_width": 6}
    model = Mcb(C, D, VOCABULARY, ANSWERS, **sizes).double().eval()
    assert set(model.image.signs.tolist()) == {-1, 1}
    for output, (v, _, _, words) in zip(model(batch), examples(batch), strict=True):
        first_layer = lstm_states(model.first, words)
        q = torch.cat([first_layer[-1], lstm_states(model.second, first_layer)[-1]])
        v = v / v.norm(dim=1, keepdim=True)
        hidden = [model.score[0](compact_bilinear(model.region, v_i, model.asking, q)).relu() for v_i in v]
        image = torch.cat([attend([model.score[2].weight[g] @ h for h in hidden], v) for g in range(GLIMPSES)])
        expected = model.classifier(compact_bilinear(model.image, image, model.answering, q))
        assert_close(output, expected, atol=1e-6, rtol=0)  # the square root's epsilon


def pair_features(v, b, i, j):
    """The cosine of V, each box's corners, height and width, the IoU, and the covered fraction of each box."""
    first, second = (
        [x - w / 2, y - h / 2, x + w / 2, y + h / 2, h, w] for x, y, h, w, _ in (b[i].tolist(), b[j].tolist())
    )
    overlap_width = max(0, min(first[2], second[2]) - max(first[0], second[0]))
    overlap_height = max(0, min(first[3], second[3]) - max(first[1], second[1]))
    overlap, first_area, second_area = overlap_width * overlap_height, first[4] * first[5], second[4] * second[5]
    ratios = overlap / (first_area + second_area - overlap), overlap / first_area, overlap / second_area
    cosine = v[i] @ v[j] / (v[i].norm() * v[j].norm())
    return torch.tensor([cosine, *first, *second, *ratios], dtype=torch.float64)


def test_rcn_agrees_with_a_sum_over_ordered_pairs(batch):
    model = Rcn(C, D, VOCABULARY, ANSWERS, width=16, output_width=12).double().eval()
    parts = model.from_first, model.from_second, model.from_question, model.from_pair
    first_layer = torch.cat([part.weight for part in parts], dim=1)
    for output, (v, b, _, words) in zip(model(batch), examples(batch), strict=True):
        q, total = last_gru_state(model.question.gru, words), zeros(16)
        for i, j in itertools.product(range(len(v)), repeat=2):
            hidden = first_layer @ torch.cat([v[i], v[j], q, pair_features(v, b, i, j)]) + model.from_question.bias
            total += model.relate[3](model.relate[1](hidden.relu()).relu()).relu()
        assert_close(output, model.classifier[2](model.classifier[0](total).relu()))


@pytest.fixture
def irlc(batch):
    """Scaled up, so that interactions change which regions are picked, and reach both parts of the Huber penalty."""
    model = Irlc(C, D, VOCABULARY, question_width=6, width=7).double().eval()
    model.score.weight *= 20
    model.interact[2].weight *= 10
    model.interact[2].bias -= model(batch).interactions[3, 1:, 1:].mean()
    model.stop.fill_(model(batch).logits[3, 1:].min() - 0.1)
    return model


def irlc_terms(model, v, b, words):
    """Each region's logit kappa, and each pair's interaction rho."""
    q = last_gru_state(model.question.gru, words)
    from_question = functional.leaky_relu(model.from_question[1](q))
    kappa = [model.score(functional.leaky_relu(model.from_region[1](v_i)) * from_question)[0] for v_i in v]
    rho = zeros((len(v), len(v)))
    for i, j in itertools.product(range(len(v)), repeat=2):
        hidden = model.interact[0](torch.cat([model.summarise(q), pair_features(v, b, i, j)])).relu()
        rho[i, j] = model.interact[2](hidden)[0]
    return kappa, rho


def irlc_episode(zeta, kappa, rho, sampled_actions=None):
    """The count, and the means over steps of the log probability, entropy and penalty. Action 0 is to stop."""
    logits, steps = dict(enumerate([zeta, *kappa])), []
    while True:
        probs = dict(zip(logits, softmax(logits.values()), strict=True))
        action = sampled_actions[len(steps)] if sampled_actions else max(probs, key=probs.get)
        entropy = -sum(p * p.log() for p in probs.values())
        row = rho[action - 1].tolist() if action else []
        huber = sum(value**2 / 2 if abs(value) < 1 else abs(value) - 0.5 for value in row)
        steps.append([probs[action].log(), entropy, huber / (1 + len(kappa))])
        if action == 0:
            return [len(steps) - 1, *torch.tensor(steps).mean(0).tolist()]
        del logits[action]
        for other in logits.keys() - {0}:
            logits[other] = logits[other] + row[other - 1]


def test_irlc_agrees_with_its_greedy_episode(irlc, batch):
    results = torch.stack(irlc(batch).play(None), dim=-1)
    assert results[..., 0].max() >= 2  # or else the interactions would be untested
    for (result,), (v, b, _, words) in zip(results, examples(batch), strict=True):
        expected = irlc_episode(irlc.stop[0, 0], *irlc_terms(irlc, v, b, words))
        assert result.tolist() == pytest.approx(expected, abs=1e-5)  # IRLC keeps its logits in float32


def test_irlc_agrees_with_its_sampled_episodes(irlc, batch, monkeypatch):
    episodes, draws, multinomial = 6, [], torch.multinomial

    def recorded_multinomial(*arguments):
        draws.append(multinomial(*arguments))
        return draws[-1]

    monkeypatch.setattr(torch, "multinomial", recorded_multinomial)
    results = torch.stack(irlc(batch).play(episodes), dim=-1)
    actions = torch.cat(draws, dim=1).view(len(REGIONS), episodes, -1).tolist()
    assert len(results[3, :, 0].unique()) > 1  # some episodes go on after others have stopped
    for k, (v, b, _, words) in enumerate(examples(batch)):
        terms = irlc_terms(irlc, v, b, words)
        for result, sampled_actions in zip(results[k], actions[k], strict=True):
            assert result.tolist() == pytest.approx(irlc_episode(irlc.stop[0, 0], *terms, sampled_actions), abs=1e-5)


def linear_norm_relu(layers, x):
    linear, norm, _ = layers
    normalised = (linear.weight @ x - norm.running_mean) / (norm.running_var + norm.eps).sqrt()
    return (normalised * norm.weight + norm.bias).relu()


@pytest.mark.parametrize("without", ["co_attention", "l", "v_and_b", "b", "bilinear"])
def test_each_ablation_of_count_lat_changes_only_its_own_term(batch, without):
    width = 14
    model = warmed(CountLAT(C, D, width=width, without=without)).double()
    for output, (v, b, labels, words) in zip(model(batch), examples(batch), strict=True):
        scores = zeros((len(v), len(words)))
        for i, j in itertools.product(range(len(v)), range(len(words))):
            product = words[j] if without == "l" else labels[i] * words[j]
            if without != "v_and_b":
                o_i = v[i] if without == "b" else torch.cat([v[i], b[i]])
                product = product * linear_norm_relu(model.to_words[1], linear_norm_relu(model.to_words[0], o_i))
            scores[i, j] = model.score.weight[0] @ torch.tanh(product)  # eq. 1
        mu, nu = softmax(scores.sum(1)), softmax(scores.sum(0))  # eq. 2
        if without == "co_attention":
            nu = [1 / len(words)] * len(words)

        f = sum((mu[i] * linear_norm_relu(model.project, v[i]) for i in range(len(v))), zeros(width))  # eq. 3
        weighted, lstm = [nu[j] * words[j] for j in range(len(words))], model.question.lstm
        q = torch.cat([lstm_states(lstm, weighted)[-1], lstm_states(lstm, weighted[::-1], "_reverse")[-1]])
        if without == "bilinear":
            count = model.regress.weight[0] @ (f * q) + model.regress.bias[0]
        else:
            w_r = model.image_factor.weight.T @ model.core.weight[0] @ model.question_factor.weight
            count = (w_r * torch.outer(f, q)).sum() + model.core.bias[0]  # eq. 4 to 6
        assert_close(output, count, atol=1e-10, rtol=0)
