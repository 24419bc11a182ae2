"""Word vectors from any Hugging Face text encoder."""

from collections import defaultdict

import numpy as np
import torch

from ..io.hub import Weights, fetch_weights
from ..io.pretrained import load_pretrained
from ..runtime.batch_sizes import WORDS_PER_BATCH
from ..runtime.errors import LatError
from .base import PretrainedSettings

MAX_PIECES = 32
CENTRE_WORDS = 1024


class Settings(PretrainedSettings):
    def fetch(self) -> Weights:
        return fetch_weights(self.weights)

    def load(self, weights: Weights, device: torch.device) -> "HuggingFaceEncoder":
        return HuggingFaceEncoder(weights, device)


class HuggingFaceEncoder:
    """Each word is encoded alone, as the mean last state of its pieces, then centred and scaled to unit RMS.

    Raw states share one large direction, which makes all words look alike. The centre comes from the encoder's own
    vocabulary, so that a word has the same vector in every data set, and when it is first met after training.
    """

    def __init__(self, weights: Weights, device: torch.device) -> None:
        from transformers import AutoModel, AutoTokenizer

        model = load_pretrained(AutoModel, weights, unused=("pooler.", "decoder."))
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device)
        self.tokenizer = AutoTokenizer.from_pretrained(weights.path, trust_remote_code=False)
        pieces = (self.tokenizer.convert_tokens_to_string([piece]).strip() for piece in self.tokenizer.get_vocab())
        words = sorted({word for word in pieces if word.isascii() and word.isalpha() and word.islower()})
        if not words:
            raise LatError(f"{weights.path} has no tokenizer files with a vocabulary.")
        self.centre = self._states(words[:: max(1, len(words) // CENTRE_WORDS)]).nanmean(0)

    def encode(self, words: list[str]) -> np.ndarray:
        centred = self._states(words) - self.centre
        return (centred / centred.square().mean(1, keepdim=True).sqrt()).nan_to_num(0).cpu().numpy()

    @torch.inference_mode()
    def _states(self, words: list[str]) -> torch.Tensor:
        """(words, D), NaN for a word none of whose pieces is known."""
        encoded = self.tokenizer(words, truncation=True, max_length=MAX_PIECES, return_special_tokens_mask=True)
        by_length = defaultdict(list)  # equal lengths need no padding
        for index, pieces in enumerate(encoded["input_ids"]):
            by_length[len(pieces)].append(index)
        states: dict[int, torch.Tensor] = {}
        for indices in by_length.values():
            for start in range(0, len(indices), WORDS_PER_BATCH):
                batch = indices[start : start + WORDS_PER_BATCH]
                ids, added = (
                    torch.tensor([encoded[key][index] for index in batch], device=self.model.device)
                    for key in ("input_ids", "special_tokens_mask")
                )
                known = ((added == 0) & (ids != self.tokenizer.unk_token_id))[..., None]
                hidden = self.model(input_ids=ids).last_hidden_state
                states |= zip(batch, (hidden * known).sum(1) / known.sum(1), strict=True)
        return torch.stack([states[index] for index in range(len(words))])
