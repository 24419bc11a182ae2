"""Each shortcut against the plain computation."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from batches import VOCABULARY, C, D, doubled, random_batch, resized
from test_models import EXAMPLES, Subject
from test_training import make_inputs
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from lat.benchmarks import training, workload
from lat.models.ban import Ban
from lat.models.layers import pair_maximum
from lat.models.layers.coattention import Attention
from lat.models.layers.dropout import Dropout
from lat.models.murel import Murel
from lat.models.packing import Packing, Totals
from lat.pipeline.training import cuda_graphs
from lat.pipeline.training import loader as loading

REPLAYED = ["mcan", "mcaoan_lat", "mcaoan_attention", "mcaoan_mutan", "updn_lat", "ban_lat"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_independently_at_its_rate_and_keeps_the_mean(rate):
    values, layer = torch.ones(40_001, 5, requires_grad=True), Dropout(rate)
    output = layer(values)
    assert_close(output.unique(), torch.tensor([0, 1 / (1 - rate)]), atol=0, rtol=1e-4)
    dropped = (output == 0).flatten()[:200_000].view(-1, 4).double()  # the four values of one draw
    assert_close(dropped.mean(0), torch.full([4], rate).double(), atol=0.01, rtol=0)
    assert_close(dropped.T.corrcoef(), torch.eye(4).double(), atol=0.02, rtol=0)
    assert torch.equal(torch.autograd.grad(output.sum(), values)[0], output)
    assert not torch.equal(layer(values), output)
    torch.manual_seed(0)
    assert torch.equal(layer(values), output)
    assert torch.equal(layer.eval()(values), values)


def test_attention_with_dropout_is_the_fused_attention():
    layer = Attention(8, 2, 1e-9, aoa=False)  # a rate that rounds to nothing
    rows, guides = (Packing(torch.arange(5) < torch.tensor(counts)[:, None]) for counts in ([2, 0, 5], [4, 0, 1]))
    inputs = torch.randn(7, 8), rows, torch.randn(5, 8), guides
    assert_close(layer.train()(*inputs), layer.eval()(*inputs))


@pytest.mark.parametrize("total", [6, 8, 12, 99])
def test_spare_rows_never_reach_the_padded_tensor(total):
    mask, values = torch.arange(4) < torch.tensor([2, 0, 4])[:, None], torch.randn(3, 4, 2)
    packing = Packing(mask, total, spare=True)
    assert len(packing.pack(values)) == min(total, 12)
    assert torch.equal(packing.pad(packing.pack(values)), values * mask[..., None])


def test_the_maximum_over_partners_has_torchs_value_and_gradient():
    pairs, weights = torch.randn(3, 4, 4, 6, requires_grad=True), torch.randn(3, 4, 6)
    ours, plain = pair_maximum.PartnerMaximum.apply(pairs), pairs.max(2).values
    assert torch.equal(ours, plain)
    assert torch.equal(*(torch.autograd.grad(each, pairs, weights)[0] for each in (ours, plain)))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Murel(C, D, VOCABULARY, 5, question_width=6, cell_width=40, pair_width=10, answer_width=40),
        lambda: Ban(C, D, VOCABULARY, 5, lat=True, width=6, glimpses=2),
    ],
    ids=["murel", "ban"],
)
def test_a_batch_taken_in_parts_gives_each_examples_own_output_and_gradient(build, monkeypatch):
    monkeypatch.setitem(pair_maximum.PAIRS_AT_ONCE, "cpu", 40)
    regions, model = [3, 7, 0, 1, 4, 4, 2, 0, 3, 5, 1], build().double().eval()
    batch = doubled(random_batch(regions, [3] * len(regions)))
    together = model(batch)
    alone = torch.cat([model(resized(batch, [i], max(count, 1), 3)) for i, count in enumerate(regions)])
    assert_close(together, alone)
    assert_close(*(torch.autograd.grad(each.square().sum(), list(model.parameters())) for each in (together, alone)))


def test_a_batchs_totals_are_those_of_its_masks(tmp_path):
    loader = make_inputs(tmp_path)[0]
    for _, whole in loader.batches(loader.split("train"), 4):
        regions, words = whole.region_mask.sum(1), whole.word_mask.sum(1)
        assert whole.totals == Totals(regions.sum(), words.sum(), (regions * words).sum())
        assert whole.first_words(2).real_words.total == words.clamp(max=2).sum()
        assert replace(whole, labels=-whole.labels).totals == whole.totals
        assert replace(whole, region_mask=whole.region_mask & False).real_regions.total == 0


def test_features_kept_on_the_device_are_those_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "ROWS_AT_ONCE", 7)
    loader = make_inputs(tmp_path)[0]

    def features():
        sizes, split = (1, 8), loader.split("train")
        return [batch.features[batch.region_mask] for size in sizes for _, batch in loader.batches(split, size)]

    wanted, size = features(), 2 * np.prod(loader.regions.columns["V"].shape)
    loader.keep_features(size - 1)
    assert loader._features is None
    loader.keep_features(size)
    assert loader._features is not None
    assert_close(features(), wanted, atol=0, rtol=0)


class Traces:
    """Stands in for CUDA graphs. A trace also fixes shapes and Python's values, and refuses to read a tensor."""

    def capture(self, step, examples):
        return make_fx(step)(*[each.clone() for each in examples])


def check_replays(key, device, tolerance):
    subject = Subject(key).without_dropout()
    model, task = subject.model.to(device), subject.task
    twin, answers = copy.deepcopy(model), task.targets(EXAMPLES).to(device)
    replay = cuda_graphs.GraphedStep(lambda *inputs: task.batch_loss(model, *inputs, 1), list(model.parameters()), 20)
    # The third and fourth repeat a shape with other masks, after an update of the weights.
    for regions, words in [
        ([19, 0, 14], [5, 2, 1]),
        ([2, 1, 3], [18, 2, 3]),
        ([7, 13, 16], [2, 15, 9]),
        ([0, 5, 1], [1, 1, 17]),
    ]:
        batch = subject.batch(regions, words)
        batch = replace(batch, **{name: getattr(batch, name).to(device) for name in cuda_graphs.FIELDS})
        targets = answers[torch.randperm(6)[:3]]
        wanted = task.batch_loss(twin, batch, targets, 1)
        assert_close(replay(batch, targets), wanted, atol=tolerance, rtol=tolerance)
        gradients = torch.autograd.grad(wanted, list(twin.parameters()))
        assert_close([each.grad for each in model.parameters()], gradients, atol=tolerance, rtol=tolerance)
        for ours, theirs, gradient in zip(model.parameters(), twin.parameters(), gradients, strict=True):
            ours.data -= 0.01 * gradient
            theirs.data -= 0.01 * gradient
    assert len(replay.captured) == 2


@pytest.mark.parametrize("key", REPLAYED)
def test_a_traced_step_gives_the_eager_loss_and_gradients_on_other_batches(key, monkeypatch):
    monkeypatch.setattr(cuda_graphs, "CudaGraphs", Traces)
    check_replays(key, "cpu", 1e-4)


@needs_gpu
@pytest.mark.parametrize("key", REPLAYED)
def test_a_cuda_graph_gives_the_eager_loss_and_gradients_on_other_batches(key):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        check_replays(key, "cuda", 1e-3)


@needs_gpu
def test_a_cuda_graph_draws_new_dropout_at_each_replay():
    values = torch.ones(1000, device="cuda")
    replay = cuda_graphs.CudaGraphs().capture(Dropout(0.5), [values])
    assert not torch.equal(replay(values), replay(values))


def test_a_step_that_reads_a_tensor_is_refused_by_the_trace(monkeypatch):
    monkeypatch.setattr(cuda_graphs, "CudaGraphs", Traces)
    with pytest.raises(RuntimeError, match=r"data-dependent|_local_scalar_dense"):
        check_replays("murel", "cpu", 1e-4)


def test_the_benchmark_times_each_task(monkeypatch, capsys):
    for name, size in {"IMAGES": 40, "QUESTIONS": 200, "FEATURE_WIDTH": 8, "CAPTION_WORDS": 20, "ANSWERS": 7}.items():
        monkeypatch.setattr(workload, name, size)
    monkeypatch.setattr(training, "EXAMPLES_PER_BATCH", 4)
    keys = ["count_sum", "mcan_small", "caption_updn_small_scst"]
    training.compare(keys, 2, 5, seconds=0)
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[4:]]
    assert [row[0].strip("`") for row in rows] == keys
    assert all(float(cell.replace(",", "")) > 0 for row in rows for cell in row[1:3])
