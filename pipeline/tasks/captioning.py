"""Captioning by cross-entropy. An example is an image with all its captions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from annotated_types import Ge
from pycocoevalcap.rouge.rouge import Rouge
from torch import Tensor, nn
from torch.nn import functional

from ...models.batch import Batch
from ...models.layers.bounds import Rate, Size
from ...models.layers.decoding import END, UNKNOWN, Decoder, beam_search, teacher_forced
from ..io.files import write_json
from ..metrics.captions import caption_scores, caption_values
from ..metrics.cider import CiderD
from ..metrics.consensus import consensus_captions
from ..metrics.scores import cider_is_defined
from ..runtime.errors import LatError
from ..store.ragged import padded_places
from ..store.tables import read_table
from ..words.text import join_words, tokenize
from .base import BaseTask, require_finite

SPECIAL = {END: "<end>", UNKNOWN: "<unknown>"}  # no real word has angle brackets
PADDING = -1
RESAMPLE_STEP, RESAMPLE_EPOCHS = 0.05, 5
IMAGES_AT_ONCE = 256


class Captions:
    """Each image's captions as token ids. A word that `ids` lacks is added to it, so rare words stay distinct."""

    def __init__(self, images: list[list[str]], ids: dict[str, int], end: bool) -> None:
        rows = [
            [ids.setdefault(word, len(ids)) for word in tokenize(caption)] + [END] * end or [PADDING]
            for captions in images
            for caption in captions
        ]
        self.tokens = np.array([token for row in rows for token in row], np.int64)
        self.caption_offsets, self.image_offsets = (np.cumsum([0, *map(len, each)]) for each in (rows, images))

    def __getitem__(self, picked: np.ndarray) -> Tensor:
        """(N, most captions, most tokens)."""
        captions, exists = padded_places(self.image_offsets, picked)
        places, real = padded_places(self.caption_offsets, captions)
        return torch.from_numpy(np.where(real & exists[..., None], self.tokens[places], PADDING))

    def batches(self) -> Iterator[Tensor]:
        images = np.arange(len(self.image_offsets) - 1)
        return (self[images[start : start + IMAGES_AT_ONCE]] for start in range(0, len(images), IMAGES_AT_ONCE))


class CaptionerSizes(NamedTuple):
    tokens: int  # the number of words that the model can write, with the special tokens


class Task(BaseTask):
    title = "Captioning"
    rows_from = "captions"
    prediction_settings = ("beam", "consensus", "spice")
    has_question = False

    def __init__(
        self,
        *,
        min_word_count: Size = 6,
        caption_words: Size = 16,
        captions_per_image: Size = 5,
        scheduled_sampling: Rate = 0.25,  # the final probability of feeding the model its own sample
        beam: Size = 5,
        val_beam: Size = 5,
        consensus: Annotated[int, Ge(0)] = 0,  # the number of samples for minimum Bayes risk decoding; 0 is none
        spice: bool = True,
    ) -> None:
        self.min_word_count, self.caption_words = min_word_count, caption_words
        self.captions_per_image, self.scheduled_sampling = captions_per_image, scheduled_sampling
        self.beam, self.val_beam, self.consensus, self.spice = beam, val_beam, consensus, spice

    def read(self, tables: Path) -> pa.Table:
        rows = read_table(tables, "captions")
        images = rows.group_by(["image", "image_id", "split"], use_threads=False).aggregate([("caption", "list")])
        images = images.sort_by("image")  # groups come in no fixed order
        return images.rename_columns({"caption_list": "captions"}).replace_schema_metadata(rows.schema.metadata)

    def choose_outputs(self, examples: pa.Table) -> list[str]:
        captions = pc.list_flatten(examples.filter(self.chosen(examples, "train"))["captions"]).to_pylist()
        counts = Counter(word for caption in captions for word in tokenize(caption))
        words = [word for word, count in counts.most_common() if count >= self.min_word_count]
        if captions and not words:
            raise LatError(
                f"No word of the captions occurs {self.min_word_count} times. Lower the model's min_word_count."
            )
        return [*SPECIAL.values(), *words]

    def sizes(self, vocabulary: int) -> CaptionerSizes:
        return CaptionerSizes(tokens=len(self.outputs))

    def targets(self, examples: pa.Table) -> Captions:
        return Captions(examples["captions"].to_pylist(), {word: at for at, word in enumerate(self.outputs)}, end=True)

    def loss(self, output: Decoder, targets: Tensor, resample: float = 0.0) -> Tensor:
        """The mean cross-entropy per token, on `captions_per_image` random captions, each cut to `caption_words`."""
        if targets.shape[1] > self.captions_per_image:
            priority = torch.rand(targets.shape[:2], device=targets.device) + (targets[:, :, 0] >= 0)
            targets = targets.take_along_dim(priority.topk(self.captions_per_image).indices[..., None], dim=1)
        targets = targets[..., : self.caption_words + 1]
        real, tokens = targets >= 0, targets.clamp(min=END).masked_fill(targets >= len(self.outputs), UNKNOWN)
        tokens[..., self.caption_words :] = END
        return functional.cross_entropy(
            output.logits(teacher_forced(output, tokens, resample)[real]).float(), tokens[real]
        )

    def batch_loss(self, model: nn.Module, batch: Batch, targets: Tensor, epoch: int) -> Tensor:
        resample = min(self.scheduled_sampling, RESAMPLE_STEP * ((epoch - 1) // RESAMPLE_EPOCHS))
        return self.loss(model(batch), targets, resample)

    def predict(self, output: Decoder) -> list[str]:
        return self._decode(output, self.beam, self.consensus)

    def validation_predict(self, output: Decoder) -> list[str]:
        return self._decode(output, self.val_beam)

    def _decode(self, decoder: Decoder, beam: int, consensus: int = 0) -> list[str]:
        captions, log_probs = beam_search(decoder, beam, self.caption_words)
        require_finite(log_probs)
        if consensus:
            captions = consensus_captions(decoder, captions, consensus)
        return [join_words(self.outputs[token] for token in row if token != END) for row in captions.tolist()]

    def output_tensors(self, output: Decoder) -> list[Tensor]:
        state = output.start(1)[0]
        tokens = torch.arange(2, 6, device=state.device).clamp(max=len(self.outputs) - 1).expand(len(state), 1, -1)
        return [output.logits(teacher_forced(output, tokens))]

    def score(self, predictions: list[str], examples: pa.Table) -> dict[str, Any]:
        return caption_scores(predictions, examples["captions"].to_pylist(), self.spice)

    def validate(self, predictions: list[str], examples: pa.Table) -> dict[str, float]:
        """CIDEr-D on our own tokens, which needs no Java. Where it would always be 0, ROUGE-L takes its place."""
        texts = [[" ".join(tokenize(caption)) for caption in each] for each in examples["captions"].to_pylist()]
        if not cider_is_defined(texts):
            predicted = [[" ".join(tokenize(caption))] for caption in predictions]
            return {"rouge_l": 100 * float(np.mean(list(map(Rouge().calc_score, predicted, texts))))}
        ids: dict[str, int] = {}
        references = list(Captions(examples["captions"].to_pylist(), ids, end=False).batches())
        captions = Captions([[caption] for caption in predictions], ids, end=False).batches()
        return {"cider": 100 * torch.cat(list(map(CiderD(references), captions, references))).mean().item()}

    def values(self, predictions: list[str], examples: pa.Table) -> dict[str, np.ndarray]:
        return caption_values(predictions, examples["captions"].to_pylist())

    def attention(self, model: nn.Module, batch: Batch, predictions: list[str]) -> dict[str, Tensor]:
        """One panel per word. With LAT, it is the mean of the attention on V and on L."""
        ids = {word: at for at, word in enumerate(self.outputs)}
        tokens = Captions([[caption] for caption in predictions], ids, end=True)[np.arange(len(predictions))]
        shown: dict[str, list[Tensor]] = {}
        teacher_forced(model(replace(batch, shown=shown)), tokens.clamp(min=END).to(batch.features.device))
        steps = tokens.shape[2]
        return {name: torch.stack(each, dim=1).unflatten(1, (steps, -1)).mean(2) for name, each in shown.items()}

    def truths(self, examples: pa.Table) -> list[list[str]]:
        return examples["captions"].to_pylist()

    def write(self, predictions: list[str], examples: pa.Table, path: Path) -> None:
        keys = examples.select(["image", "image_id"]).to_pylist()
        write_json(path, [key | {"caption": caption} for key, caption in zip(keys, predictions, strict=True)])
