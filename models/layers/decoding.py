"""Teacher forcing, sampling and beam search for any captioning model.

In shapes, S is the number of captions per image, T the caption length, and K the size of the output vocabulary.
"""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

END, UNKNOWN = 0, 1  # token ids. END is also used as the start token and as padding

State = Sequence[Tensor]  # each (N, S, ...)


class Decoder(Protocol):
    """What a captioning model returns for a batch: the encoded images, with methods to generate one word at a time."""

    def start(self, captions: int) -> State:
        """The initial state for that many captions per image."""

    def keep(self, images: Tensor) -> "Decoder":
        """A decoder for only the images at these indices. Beam search uses it to drop those that are finished."""

    def embed(self, tokens: Tensor) -> Tensor:
        """Turns token ids into inputs for `step`. Each is embedded on its own, so this can run on a whole caption."""

    def step(self, embedded: Tensor, state: State) -> tuple[Tensor, State]:
        """Reads one embedded token per caption. Returns the (N, S, width) output, and the new state."""

    def logits(self, hidden: Tensor) -> Tensor:
        """Turns outputs of `step` into (..., K) logits for the next token."""


def written(tokens: Tensor) -> Tensor:
    """A mask that is True for each caption's words and its first END, and False for the padding after that."""
    ends = tokens == END
    return ends.cumsum(-1) == ends


def teacher_forced(decoder: Decoder, tokens: Tensor, resample: float = 0.0) -> Tensor:
    """Feeds in the (N, S, T) captions. Returns (N, S, T, width) outputs, of which output t predicts token t.

    `resample` is for scheduled sampling: the probability that an input is replaced by a sample from the model.
    """
    state = decoder.start(tokens.shape[1])
    hidden: list[Tensor] = []
    previous_tokens = functional.pad(tokens[..., :-1], (1, 0), value=END)
    embedded = () if resample else decoder.embed(previous_tokens).unbind(2)
    for position, token in enumerate(previous_tokens.unbind(2)):
        if resample and hidden:
            use_sample = torch.rand(token.shape, device=token.device) < resample
            # `detach`, not `no_grad`: autocast would cache the weights without gradients, and they would never train.
            probs = decoder.logits(hidden[-1][use_sample]).detach().float().softmax(-1)
            token = token.masked_scatter(use_sample, _sample_tokens(probs))
        output, state = decoder.step(decoder.embed(token) if resample else embedded[position], state)
        hidden.append(output)
    return torch.stack(hidden, dim=2)


def sample(
    decoder: Decoder, captions: int, length: int, temperature: float = 1.0, draws: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Samples captions. Returns (N, S, T) tokens and their log probabilities, which are zero for padding.

    `draws` are (length, S, 1) uniform random numbers for all images to share, which makes the samples repeatable.
    """
    state, token = _begin(decoder, captions)
    tokens: list[Tensor] = []
    token_log_probs = []
    ended = torch.zeros_like(token, dtype=torch.bool)
    while len(tokens) < length and not ended.all():
        log_probs, state = next_word(decoder, token, state, temperature)
        token = _sample_tokens(log_probs.detach().exp(), None if draws is None else draws[len(tokens)])
        token = token.masked_fill(ended, END)
        tokens.append(token)
        token_log_probs.append(log_probs.gather(2, token[..., None]).squeeze(2).masked_fill(ended, 0))
        ended = token == END
    return torch.stack(tokens, dim=2), torch.stack(token_log_probs, dim=2)


def beam_search(decoder: Decoder, width: int, length: int) -> tuple[Tensor, Tensor]:
    """Returns each image's best caption, (N, T), and its log probability, (N,). A `width` of 1 is greedy decoding."""
    state, token = _begin(decoder, 1)
    best_captions = token.new_full((len(token), length), END)
    best_scores = token.new_zeros(len(token), dtype=torch.float32)
    # These have one row for each image that is still being decoded. A beam's score is its total log probability.
    images = torch.arange(len(token), device=token.device)
    tokens = token.new_zeros(len(token), 1, 0)
    scores = torch.zeros_like(token, dtype=torch.float32)
    ended = torch.zeros_like(token, dtype=torch.bool)
    while len(images) and tokens.shape[2] < length:
        log_probs, state = next_word(decoder, token, state)
        # Only a beam's `width` best words can be among the `width` best candidates overall.
        log_probs, words = log_probs.topk(min(width, log_probs.shape[2]))
        # A finished beam has a single continuation, END, which leaves its score unchanged.
        log_probs.masked_fill_(ended[..., None], -torch.inf)
        log_probs[..., 0].masked_fill_(ended, 0)
        words = words.masked_fill(ended[..., None], END)

        candidates = (scores[..., None] + log_probs).flatten(1)
        scores, chosen = candidates.topk(min(width, candidates.shape[1]))
        parents = chosen // log_probs.shape[2]
        token = words.flatten(1).gather(1, chosen)
        tokens = torch.cat([tokens.take_along_dim(parents[..., None], dim=1), token[..., None]], dim=2)
        best_captions[images, : tokens.shape[2]] = tokens[:, 0]
        best_scores[images] = scores[:, 0]

        # Scores can only decrease, so an image is done as soon as its best beam has ended.
        active = (token[:, 0] != END).nonzero().squeeze(1)
        if len(active) < len(images):
            decoder = decoder.keep(active)
            images, tokens, scores, token, parents = (each[active] for each in (images, tokens, scores, token, parents))
        state = [each[active[:, None], parents] for each in state]
        ended = token == END
    return best_captions, best_scores


def next_word(decoder: Decoder, token: Tensor, state: State, temperature: float = 1.0) -> tuple[Tensor, State]:
    """Returns the next token's (N, S, K) log probabilities, and the new state. UNKNOWN gets probability zero."""
    hidden, state = decoder.step(decoder.embed(token), state)
    logits = decoder.logits(hidden).float() / temperature
    logits[..., UNKNOWN] = -torch.inf
    return logits.log_softmax(2), state


def _begin(decoder: Decoder, captions: int) -> tuple[State, Tensor]:
    state = decoder.start(captions)
    return state, torch.full(state[0].shape[:2], END, device=state[0].device)


def _sample_tokens(probs: Tensor, draws: Tensor | None = None) -> Tensor:
    """Inverse-CDF sampling. It needs one random number per row, whereas `torch.multinomial` draws one per token."""
    cdf = probs.cumsum(-1)
    draws = torch.rand_like(cdf[..., :1]) if draws is None else draws
    points = (1 - draws) * cdf[..., -1:]  # never 0, so a token of probability 0 is never drawn
    return torch.searchsorted(cdf, points).squeeze(-1).clamp(max=probs.shape[-1] - 1)
