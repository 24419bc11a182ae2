"""Self-critical training (Rennie et al. 2017): CIDEr-D is the reward, less a baseline."""

from typing import Annotated, Any, Literal

import pyarrow as pa
import torch
from annotated_types import Ge, Gt
from torch import Tensor, nn

from ...models.batch import Batch
from ...models.layers.decoding import beam_search, sample, written
from ..metrics.cider import CiderD
from . import captioning


class Task(captioning.Task):
    continues = True

    def __init__(
        self,
        *,
        samples: Annotated[int, Ge(2)] = 5,
        baseline: Literal["greedy", "samples"] = "greedy",
        temperature: Annotated[float, Gt(0)] = 1.0,
        **others: Any,
    ) -> None:
        super().__init__(**others)
        self.samples, self.baseline, self.temperature = samples, baseline, temperature

    def targets(self, examples: pa.Table) -> captioning.Captions:
        references = super().targets(examples)
        self.cider = CiderD(references.batches())
        return references

    def reward(self, tokens: Tensor, references: Tensor) -> Tensor:
        """CIDEr-D with the end token. Without it, the model learns to stop mid-phrase, as in "a man riding a"."""
        return self.cider(tokens.masked_fill(~written(tokens), captioning.PADDING), references).float()

    def batch_loss(self, model: nn.Module, batch: Batch, targets: Tensor, epoch: int) -> Tensor:
        # Sample before the baseline: autocast caches each weight's first cast, and under no_grad that has no gradient.
        tokens, log_probs = sample(model(batch), self.samples, self.caption_words, self.temperature)
        rewards = self.reward(tokens, targets)
        if self.baseline == "samples":  # the mean of the image's other samples (Luo 2020)
            baseline = (rewards.sum(1, keepdim=True) - rewards) / (self.samples - 1)
        else:
            with torch.no_grad():
                baseline = self.reward(beam_search(model.eval()(batch), 1, self.caption_words)[0][:, None], targets)
            model.train()
        return -((rewards - baseline)[..., None] * log_probs).sum() / written(tokens).sum()
