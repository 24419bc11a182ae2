"""Self-critical training (Rennie et al. 2017): CIDEr-D is the reward, and the greedy caption the baseline."""

import pyarrow as pa
import torch
from torch import Tensor, nn

from lat.models.batch import Batch
from lat.models.decoding import beam_search, sample, written
from lat.pipeline.metrics.cider import CiderD
from lat.pipeline.tasks import captioning


class Task(captioning.Task):
    continues = True

    def targets(self, examples: pa.Table) -> captioning.Captions:
        references = super().targets(examples)
        self.cider = CiderD(references.batches())
        return references

    def reward(self, tokens: Tensor, references: Tensor) -> Tensor:
        """The end token counts, or the model learns to stop mid-phrase, as in "a man riding a"."""
        return self.cider(tokens.masked_fill(~written(tokens), captioning.PADDING), references).float()

    def batch_loss(self, model: nn.Module, batch: Batch, targets: Tensor, epoch: int) -> Tensor:
        # Sampled first: autocast keeps each weight's first cast, and one made without gradients would train nothing.
        tokens, chances = sample(model(batch), self.captions_per_image, self.caption_words)
        with torch.no_grad():
            greedy = beam_search(model.eval()(batch), 1, self.caption_words)[0]
            model.train()
            advantages = self.reward(tokens, targets) - self.reward(greedy[:, None], targets)
        return -(advantages[..., None] * chances).sum() / written(tokens).sum()
