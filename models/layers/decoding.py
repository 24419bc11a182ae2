"""Writing captions with any decoder, word by word. S is the number of captions per image, and K of tokens."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

END, UNKNOWN = 0, 1  # END also starts a caption, and pads it

State = Sequence[Tensor]  # each (N, S, ...)


class Decoder(Protocol):
    """A captioner that has seen a batch of images."""

    def start(self, captions: int) -> State: ...

    def keep(self, images: Tensor) -> "Decoder":
        """For those images alone."""

    def embed(self, tokens: Tensor) -> Tensor:
        """Each token's input, which depends on that token alone."""

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]: ...

    def logits(self, hidden: Tensor) -> Tensor: ...


def written(tokens: Tensor) -> Tensor:
    """True on each caption's words and on its first END."""
    ends = tokens == END
    return ends.cumsum(-1) == ends


def teacher_forced(decoder: Decoder, tokens: Tensor, resample: float = 0.0) -> Tensor:
    """(N, S, T, width) states, each from the tokens before its place.

    With scheduled sampling, each input is the model's own draw with probability `resample`.
    """
    state = decoder.start(tokens.shape[1])
    hidden: list[Tensor] = []
    given = functional.pad(tokens[..., :-1], (1, 0), value=END)
    inputs = () if resample else decoder.embed(given).unbind(2)
    for place, token in enumerate(given.unbind(2)):
        if resample and hidden:
            own = torch.rand(token.shape, device=token.device) < resample
            # Not under `no_grad`: autocast would keep that cast of the weights, and they would never train.
            token = token.masked_scatter(own, _draw(decoder.logits(hidden[-1][own]).detach().float().softmax(-1)))
        output, state = decoder.step(decoder.embed(token) if resample else inputs[place], state)
        hidden.append(output)
    return torch.stack(hidden, dim=2)


def sample(decoder: Decoder, captions: int, length: int, temperature: float = 1.0) -> tuple[Tensor, Tensor]:
    """(N, S, T) tokens drawn from the model, and each one's log probability, which is zero after the END."""
    state, token = _begin(decoder, captions)
    tokens: list[Tensor] = []
    chances = []
    ended = torch.zeros_like(token, dtype=torch.bool)
    while len(tokens) < length and not ended.all():
        options, state = next_word(decoder, token, state, temperature)
        token = _draw(options.detach().exp()).masked_fill(ended, END)
        tokens.append(token)
        chances.append(options.gather(2, token[..., None]).squeeze(2).masked_fill(ended, 0))
        ended = token == END
    return torch.stack(tokens, dim=2), torch.stack(chances, dim=2)


def beam_search(decoder: Decoder, width: int, length: int) -> tuple[Tensor, Tensor]:
    """Each image's likeliest caption that a beam finds, (N, T), and its log probability. Width 1 is greedy."""
    state, token = _begin(decoder, 1)
    tokens, totals = token.new_zeros(len(token), 1, 0), torch.zeros_like(token, dtype=torch.float32)
    captions, chances = token.new_full((len(token), length), END), torch.zeros_like(totals[:, 0])
    images, ended = torch.arange(len(token), device=token.device), torch.zeros_like(token, dtype=torch.bool)
    while len(images) and tokens.shape[2] < length:
        options, state = next_word(decoder, token, state)
        # No beam gives more than `width` of the next ones.
        options, words = options.topk(min(width, options.shape[2]))
        # A finished caption keeps its place, and its total.
        options.masked_fill_(ended[..., None], -torch.inf)[..., 0].masked_fill_(ended, 0)
        candidates = (totals[..., None] + options).flatten(1)
        totals, chosen = candidates.topk(min(width, candidates.shape[1]))
        beams, token = chosen // options.shape[2], words.masked_fill(ended[..., None], END).flatten(1).gather(1, chosen)
        tokens = torch.cat([tokens.take_along_dim(beams[..., None], dim=1), token[..., None]], dim=2)
        captions[images, : tokens.shape[2]], chances[images] = tokens[:, 0], totals[:, 0]
        # Totals only fall, so an image is done once a finished caption leads.
        left = (token[:, 0] != END).nonzero().squeeze(1)
        if len(left) < len(images):
            decoder = decoder.keep(left)
            images, tokens, totals, token, beams = (each[left] for each in (images, tokens, totals, token, beams))
        state, ended = [each[left[:, None], beams] for each in state], token == END
    return captions, chances


def next_word(decoder: Decoder, token: Tensor, state: State, temperature: float = 1.0) -> tuple[Tensor, State]:
    """(N, S, K) log probabilities. UNKNOWN is never written."""
    hidden, state = decoder.step(decoder.embed(token), state)
    logits = decoder.logits(hidden).float() / temperature
    logits[..., UNKNOWN] = -torch.inf
    return logits.log_softmax(2), state


def _begin(decoder: Decoder, captions: int) -> tuple[State, Tensor]:
    state = decoder.start(captions)
    return state, torch.full(state[0].shape[:2], END, device=state[0].device)


def _draw(chances: Tensor) -> Tensor:
    """One random number per row, where `multinomial` takes one per token. A token with no chance is never drawn."""
    edges = chances.cumsum(-1)
    points = (1 - torch.rand_like(edges[..., :1])) * edges[..., -1:]
    return torch.searchsorted(edges, points).squeeze(-1).clamp(max=chances.shape[-1] - 1)
