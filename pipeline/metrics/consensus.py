"""Minimum Bayes risk decoding: of a captioner's likely captions, the one that agrees best with its other samples.

The likeliest caption of a weak model is short and generic. This one has the words that the model is surest of.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ...models.layers.decoding import END, Decoder, sample
from .cider import ORDERS, CiderD

CANDIDATE_TEMPERATURE, REFERENCE_TEMPERATURE = 0.4, 0.8
COMMON_WORDS, MAX_IDF = 3, 6.5  # about three words are in every image's captions; e^6.5 is 665 images
IMAGES_AT_ONCE = 8


def consensus_captions(decoder: Decoder, likeliest: Tensor, samples: int) -> Tensor:
    """(N, T) tokens. `likeliest`, also (N, T), is the result of beam search, and is always among the candidates."""
    length, chosen = likeliest.shape[1], []
    # The same draws for every image and every run, so a caption depends on its image alone.
    draws = torch.rand(2, length, samples, 1, generator=torch.Generator().manual_seed(0)).to(likeliest.device)
    for images in torch.arange(len(likeliest), device=likeliest.device).split(IMAGES_AT_ONCE):
        candidates, _ = sample(decoder.keep(images), samples, length, CANDIDATE_TEMPERATURE, draws[0])
        references, _ = sample(decoder.keep(images), samples, length, REFERENCE_TEMPERATURE, draws[1])
        candidates = functional.pad(candidates, (0, length - candidates.shape[2]), value=END)
        candidates = torch.cat([likeliest[images, None], candidates], dim=1)
        agreement = ZipfCider()(_without_end(candidates), _without_end(references)).nan_to_num()
        chosen.append(candidates.take_along_dim(agreement.argmax(1)[:, None, None], dim=1).squeeze(1))
    return torch.cat(chosen)


class ZipfCider(CiderD):
    """CIDEr-D with no corpus. Token ids are ranks by frequency, so Zipf's law gives each word's idf."""

    def __init__(self) -> None:
        pass

    def idf_of(self, captions: Tensor, keys: Tensor) -> Tensor:
        word_idf = (captions / COMMON_WORDS).clamp(min=1).log()
        ngrams = functional.pad(word_idf, (0, ORDERS - 1)).unfold(2, ORDERS, 1)
        return ngrams.cumsum(3).mT.clamp(max=MAX_IDF)


def _without_end(tokens: Tensor) -> Tensor:
    return tokens.masked_fill(tokens == END, -1)
