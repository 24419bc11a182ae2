import itertools

import pytest
import torch
from batches import C, D, random_batch, resized, with_tokens
from torch.testing import assert_close

from lat.models.captioner import Captioner
from lat.models.layers.decoding import END, UNKNOWN, beam_search, sample, teacher_forced, written

TOKENS, LENGTH, IMAGES = 5, 4, 12


@pytest.fixture(params=[False, True], ids=["updn", "lat"])
def toy(request):
    """Large weights, so that each word depends strongly on the image and on the words before it."""
    torch.manual_seed(1)
    model = Captioner(C, D, TOKENS, lat=request.param, width=16, attention_width=4).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter.mul_(6)
    model.output[1].bias.zero_()
    return model, with_tokens(random_batch([index % 4 for index in range(IMAGES)], [1] * IMAGES), TOKENS)


def chances(decoder, tokens):
    """(N, S, T, K) log probabilities."""
    return (
        decoder.logits(teacher_forced(decoder, tokens)).index_fill(3, torch.tensor(UNKNOWN), -torch.inf).log_softmax(3)
    )


def totals(decoder, tokens):
    return (chances(decoder, tokens).gather(3, tokens[..., None]).squeeze(3) * written(tokens)).sum(2)


def words(tokens):
    return [list(itertools.takewhile(END.__ne__, row)) for row in tokens.tolist()]


def every_caption():
    captions = [each for n in range(LENGTH + 1) for each in itertools.product(range(2, TOKENS), repeat=n)]
    return torch.tensor([[*each] + [END] * (LENGTH - len(each)) for each in captions]).expand(IMAGES, -1, -1)


def test_a_beam_of_one_is_greedy(toy):
    decoder, tokens = toy[0](toy[1]), torch.zeros(IMAGES, 1, LENGTH, dtype=torch.long)
    for place in range(LENGTH):
        tokens[..., place] = chances(decoder, tokens)[:, :, place].argmax(2)
    assert words(beam_search(decoder, 1, LENGTH)[0]) == words(tokens[:, 0])


def test_a_wide_beam_is_exhaustive_search(toy):
    decoder, every = toy[0](toy[1]), every_caption()
    best = totals(decoder, every).max(1)
    found, total = beam_search(decoder, 1000, LENGTH)
    assert words(found) == words(every[0, best.indices]) != words(beam_search(decoder, 1, LENGTH)[0])
    assert_close(total, best.values)


def test_a_beam_ignores_the_other_images(toy):
    model, batch = toy
    alone = [words(beam_search(model(resized(batch, [i], 3, None)), 3, LENGTH)[0])[0] for i in range(IMAGES)]
    assert words(beam_search(model(batch), 3, LENGTH)[0]) == alone


def test_samples_follow_the_models_distribution(toy):
    decoder, every = toy[0](toy[1]), every_caption()
    tokens, drawn = sample(decoder, 2000, LENGTH)
    assert_close(drawn.sum(2), totals(decoder, tokens), atol=1e-4, rtol=1e-4)
    shares = (tokens[:, :, None] == every[:, None]).all(3).float().mean(1)
    assert_close(shares, totals(decoder, every).exp(), atol=0.05, rtol=0)


@pytest.mark.parametrize("resample", [0, 0.5])
def test_no_state_sees_a_later_word(toy, resample):
    decoder, states = toy[0](toy[1]), []
    for caption in ([2, 3, 4, 2], [2, 3, 2, 4]):
        torch.manual_seed(0)
        states.append(teacher_forced(decoder, torch.tensor(caption).expand(IMAGES, 1, -1), resample))
    assert torch.equal(states[0][:, :, :3], states[1][:, :, :3])
    assert not torch.equal(states[0][:, :, 3], states[1][:, :, 3])
