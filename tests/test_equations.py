"""The models' parts against their equations, written as loops over one example."""

import itertools
import math
from dataclasses import replace

import pytest
import torch
from batches import VOCABULARY, C, D, doubled, random_batch, warmed, with_tokens
from torch.nn import functional
from torch.testing import assert_close

from lat.models.ban import Ban
from lat.models.captioner import Captioner
from lat.models.count_lat import CountLAT
from lat.models.count_sum import CountSum, sum_of
from lat.models.layers.coattention import Attention
from lat.models.layers.counter import Counter
from lat.models.layers.decoding import teacher_forced
from lat.models.mcan import Mcan
from lat.models.murel import Murel
from lat.models.packing import Packing
from lat.models.updn import UpDn

REGIONS, WORDS = [3, 1, 5], [4, 6, 1]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def batch():
    return doubled(random_batch(REGIONS, WORDS))


def examples(batch):
    """Each one's real V, L and Q."""
    for k, (m, n) in enumerate(zip(REGIONS, WORDS, strict=True)):
        yield batch.features[k, :m], batch.labels[k, :m], batch.words[k % len(batch.words), :n]


def softmax(values):
    return [value.exp() / sum(other.exp() for other in values) for value in values]


def pooled(logits, rows):
    return sum(weight * row for weight, row in zip(softmax(logits), rows, strict=True))


def lstm(gates, c):
    i, f, g, o = gates.chunk(4)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


def equation_7(weight, bias, x):
    (w, w_gate), (b, b_gate) = weight.chunk(2), bias.chunk(2)
    return torch.tanh(w @ x + b) * torch.sigmoid(w_gate @ x + b_gate)


def linguistic_term(part, label, words):
    b_l = 0.37  # any bias, to show that it cancels
    return sum(
        part.score.weight[0] @ equation_7(part.compare.weight, part.compare.bias, label * q) + b_l for q in words
    )


def equation_8(model, v, labels, words, q):
    weight = torch.cat([model.visual.from_region.weight, model.visual.from_question.weight], dim=1)
    return [
        model.visual.score.weight[0] @ equation_7(weight, model.visual.from_question.bias, torch.cat([v[i], q]))
        + linguistic_term(model.linguistic, labels[i], words)
        for i in range(len(v))
    ]


def equations(model, v, b, labels, q):
    """Equations 1 to 6 for one example, one number at a time."""
    m, n = len(v), len(q)

    def layer(block, x):
        linear, norm, _ = block
        normed = (linear.weight @ x - norm.running_mean) / (norm.running_var + norm.eps).sqrt()
        return (normed * norm.weight + norm.bias).clamp(min=0)

    def last_state(words, suffix):
        w_i, w_h, b_i, b_h = (
            getattr(model.question.lstm, f"{name}_l0{suffix}")
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        h = c = torch.zeros(w_h.shape[1], dtype=torch.float64)
        for word in words:
            h, c = lstm(w_i @ word + b_i + w_h @ h + b_h, c)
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


def test_count_lat_agrees_with_the_equations():
    regions, words = [3, 0, 1, 5], [4, 3, 6, 1]
    model = warmed(CountLAT(C, D, width=14)).double()
    batch = doubled(random_batch(regions, words))
    assert model.core.weight.shape == (1, 11, 11)
    counts, (on_regions, on_words) = model(batch), model.attend(batch)
    for k, (m, n) in enumerate(zip(regions, words, strict=True)):
        count, mu, nu = equations(
            model, batch.features[k, :m], batch.boxes[k, :m], batch.labels[k, :m], batch.words[k, :n]
        )
        assert counts[k].item() == pytest.approx(count.item(), abs=1e-10)
        assert on_regions[k].tolist() == pytest.approx([*map(float, mu)] + [0] * (5 - m))
        assert on_words[k].tolist() == pytest.approx([*map(float, nu)] + [0] * (6 - n))


def test_count_sums_distribution_is_that_of_tossing_every_gate():
    gates, extra = torch.rand(1, 4), torch.rand(1, 51).softmax(1)
    wanted = torch.zeros(55)
    for tosses in itertools.product([0, 1], repeat=4):
        chance = math.prod(gate if toss else 1 - gate for gate, toss in zip(gates[0], tosses, strict=True))
        wanted[sum(tosses) : sum(tosses) + 51] += chance * extra[0]
    assert_close(sum_of(gates, extra)[0], wanted[:51])


def test_count_sum_counts_a_class_before_any_training():
    batch, classes = random_batch([9], [3]), torch.eye(2, D)
    ids, words = torch.tensor([[0, 1, 1, 0, 1, 1, 1, 0, 1]]), classes[1].expand(1, 3, D)
    batch = replace(batch, label_ids=ids, labels=classes[ids], classes=classes, words=words, scores=torch.ones(1, 9))
    assert CountSum(C, D, 0, 21).eval()(batch).argmax() == 6


def test_updn_lat_agrees_with_equations_7_and_8(batch):
    model = UpDn(C, D, VOCABULARY, 5, lat=True, width=6).double().eval()
    for output, (v, labels, words) in zip(model(batch), examples(batch), strict=True):
        q = model.gru(torch.cat([words.new_zeros(14 - len(words), D), words]))[0][-1]
        v = [row / row.norm() for row in v]
        f = pooled(equation_8(model, v, labels, words, q), v)
        f, q = (equation_7(part.weight, part.bias, x) for part, x in ((model.from_image, f), (model.from_question, q)))
        assert_close(output, model.classifier(f * q))


def block(part, x, y):
    pieces, (x, y) = [], (part.left.project(x), part.right.project(y))
    chunks, size, _ = part.left.weight.shape
    for c in range(chunks):
        a, b = (
            row.chunk(chunks)[c] @ side.weight[c] + side.bias[c, 0] for side, row in ((part.left, x), (part.right, y))
        )
        z = sum(a_r * b_r for a_r, b_r in zip(a.split(size), b.split(size), strict=True))
        z = z.sign() * z.abs().sqrt()
        pieces.append(z / z.norm())
    return part.output(torch.cat(pieces))


@pytest.mark.parametrize("lat", [False, True])
def test_murel_agrees_with_its_cell_written_out(batch, lat):
    sizes = {"question_width": 6, "glimpse_width": 4, "cell_width": 40, "pair_width": 10, "answer_width": 40}
    model = Murel(C, D, VOCABULARY, 5, lat=lat, **sizes).double().eval()
    for output, boxes, (v, labels, words) in zip(model(batch), batch.boxes, examples(batch), strict=True):
        h = model.gru(words)[0]
        q = torch.cat([pooled([model.glimpses(state)[g] for state in h], h) for g in range(2)])
        b = [torch.stack([x - w / 2, y - h / 2, x + w / 2, y + h / 2]) for x, y, h, w, _ in boxes]
        s, each = list(v), range(len(v))
        for _ in range(3):
            m = [block(model.cell, q, s[i]) for i in each]
            r = [
                [block(model.box_pairs, b[i], b[j]) + block(model.state_pairs, m[i], m[j]) for j in each] for i in each
            ]
            s = [s[i] + m[i] + torch.stack(r[i]).amax(0) for i in each]
        image = pooled(equation_8(model, v, labels, words, q), s) if lat else torch.stack(s).amax(0)
        assert_close(output, block(model.classifier, q, image), atol=1e-4, rtol=0)  # the root's epsilon


def bilinear_network(part, rows, words):
    cells, words = list(itertools.product(range(len(rows)), range(len(words)))), list(words)
    keys, queries = [part.maps.from_region(row) for row in rows], [part.maps.from_word(word) for word in words]
    for p, glimpse in zip(part.maps.weight, part.glimpses, strict=True):
        logits = [(p[0] * keys[i] * queries[j]).sum() for i, j in cells]
        joint = pooled(logits, [glimpse.from_region(rows[i]) * glimpse.from_word(words[j]) for i, j in cells])
        words = [word + glimpse.output(joint) for word in words]
    return sum(words)


def test_ban_lat_agrees_with_equation_9(batch):
    model = Ban(C, D, VOCABULARY, 5, lat=True, width=6, glimpses=2, counter=False).double().eval()
    for output, (v, labels, words) in zip(model(batch), examples(batch), strict=True):
        states = model.gru(torch.cat([words.repeat(1, 2), words.new_zeros(14 - len(words), 2 * D)]))[0]
        f_v, f_l = (
            bilinear_network(model.visual, v, states),
            bilinear_network(model.linguistic, labels, model.widen(words)),
        )
        assert_close(output, model.classifier(f_v + f_l))


@pytest.mark.parametrize(("attended", "count"), [([], 0), ([0], 1), ([0, 1], 1), ([0, 1, 2, 3], 3)])
def test_the_counter_counts_attended_boxes_and_a_duplicate_once(attended, count):
    corners = torch.tensor([[[0, 0, 0.2, 0.2], [0, 0, 0.2, 0.2], [0.3, 0.3, 0.5, 0.5], [0.6, 0.6, 1, 1]]])
    logits = torch.tensor([[[30.0 if box in attended else -30.0 for box in range(4)]]])
    one_hot = Counter()(logits, corners, torch.ones(1, 4, dtype=torch.bool))[0, 0]
    assert_close(one_hot, functional.one_hot(torch.tensor(count), 11).float(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("guided", [False, True])
def test_attention_on_attention_agrees_with_its_equations(batch, guided):
    part = Attention(D, 2, 0.1, aoa=True).double().eval()
    regions, words = Packing(batch.region_mask), Packing(batch.word_mask)
    x = regions.pack(batch.labels), regions
    outputs = part(*x, *((words.pack(batch.words), words) if guided else x))
    (w_q, w_v), (w_g, w_g_v) = (half.chunk(2, dim=1) for half in part.output.weight.chunk(2))
    b_i, b_g = part.output.bias.chunk(2)
    wanted = []
    for _, rows, question in examples(batch):
        keys, values = part.key_value(question if guided else rows).chunk(2, dim=1)
        for q in rows:
            heads = (slice(0, D // 2), slice(D // 2, D))
            found = torch.cat(
                [pooled([part.query(q)[h] @ k[h] / math.sqrt(D / 2) for k in keys], values[:, h]) for h in heads]
            )
            information, gate = w_q @ q + w_v @ found + b_i, torch.sigmoid(w_g @ q + w_g_v @ found + b_g)
            wanted.append(part.norm(q + information * gate))
    assert_close(outputs, torch.stack(wanted))


@pytest.mark.parametrize("fusion", ["sum", "attention", "mutan"])
def test_mcaoan_lat_pools_and_fuses_by_its_equations(batch, fusion):
    model = Mcan(C, D, VOCABULARY, 5, lat=True, aoa=True, fusion=fusion, depth=2, width=8, heads=2).double().eval()
    last = []
    for layers in (model.encoder, model.decoder):
        layers[-1].register_forward_hook(lambda _, __, rows: last.append(rows))
    outputs = model(batch)
    for output, ys, xs, (_, labels, words) in zip(
        outputs, last[0].split(WORDS), last[1].split(REGIONS), examples(batch), strict=True
    ):
        logits = [
            model.pool_regions.score(xs[i]) + linguistic_term(model.linguistic, labels[i], words)
            for i in range(len(xs))
        ]
        x = model.pool_regions.output(pooled(logits, xs))
        y = model.pool_words.output(pooled([model.pool_words.score(row) for row in ys], ys))
        a = b = 1
        if fusion == "attention":
            first, _, second, _, third = model.fusion.layers
            a, b = softmax(third(second(first(torch.cat([x, y])))))
        if fusion == "mutan":
            ranks = zip(model.fusion.from_image(x), model.fusion.from_question(y), strict=True)
            a, b = softmax(model.fusion.output(sum(left * right for left, right in ranks)))
        assert_close(output, model.classifier(a * x + b * y))


def test_caption_lat_agrees_with_equations_10_to_12(batch):
    model = Captioner(C, D, 7, lat=True, width=6, attention_width=4).double().eval()
    batch, tokens = with_tokens(batch, 7), torch.randint(1, 7, (3, 2, 4))
    decoder, zero = model(batch), torch.zeros(6, dtype=torch.float64)
    outputs = decoder.logits(teacher_forced(decoder, tokens))

    def branch(part, rows, mean, word, h_o, h, c):
        weight = torch.cat([part.from_states.weight, part.from_mean.weight, part.from_word.weight], dim=1)
        h, c = lstm(weight @ torch.cat([h_o, h, mean, word]) + part.from_mean.bias, c)  # eq. 10
        logits = [part.score.weight[0] @ torch.tanh(part.key(row) + part.query(h)) for row in rows]  # eq. 11
        return pooled(logits, rows), h, c  # eq. 12

    for (k, (v, labels, _)), s in itertools.product(enumerate(examples(batch)), range(2)):
        h_o = c_o = h_v = c_v = h_l = c_l = zero
        for t, token in enumerate([torch.tensor(0), *tokens[k, s, :-1]]):
            seen = model.from_region(v), model.from_mean(v.mean(0)), model.from_token(token)
            o_v, h_v, c_v = branch(model.visual, *seen, h_o, h_v, c_v)
            q_t = batch.words[0, token] * (token >= 2)
            o_l, h_l, c_l = branch(model.linguistic, labels, labels.mean(0), q_t, h_o, h_l, c_l)
            h_o, c_o = lstm(model.language(torch.cat([h_o, o_v, h_v, o_l, h_l])), c_o)
            assert_close(outputs[k, s, t], model.output(h_o))
