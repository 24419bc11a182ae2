"""VQA as a choice among the commonest answers."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn import functional

from ...models.layers.bounds import Size
from ..io.files import write_json
from ..metrics.vqa import answer_form, credit, vqa_scores, vqa_values
from ..runtime.errors import LatError
from ..store.ragged import padded_places
from ..store.tables import GENOME, answer_rules
from ..words.answers import trim
from .base import BaseTask, ClassifierSizes, best_few

NO_ANSWER = -1  # pads a question's answers
UNLISTED = -2  # the ids of answers outside the vocabulary count down from this


class Task(BaseTask):
    title = "VQA"

    def __init__(
        self,
        *,
        train_on: Literal["train", "train+val", "train+genome", "train+val+genome"] = "train",
        answers_from: Literal["train", "train+val"] = "train",
        min_answer_count: Size = 9,
        max_answers: Size | None = None,
        loss: Literal["bce", "bce_sum", "sampled", "softmax"] = "bce",
    ) -> None:
        self.columns = ["answers", "answer", "answer_type", "question_type", "count"]
        self.train_on, self.answers_from = train_on.split("+"), answers_from.split("+")
        self.min_answer_count, self.max_answers, self.loss_name = min_answer_count, max_answers, loss
        self.trains_on_val, self.sums = "val" in self.train_on, loss == "bce_sum"

    def chosen(self, examples: pa.Table, split: str) -> pa.ChunkedArray:
        if split != "train":
            return _vqa_in(examples, [split])
        chosen = _vqa_in(examples, self.train_on)
        if GENOME not in self.train_on:
            return chosen
        extra = pc.equal(examples["source"], GENOME)
        if not pc.any(extra).as_py():
            raise LatError("train_on names genome, and the data set has no such questions. Give it `genome: true`.")
        listed = pa.array(self._ids(examples["answer"].fill_null(""), answer_form(examples["answers"])) >= 0)
        return pc.or_(chosen, pc.and_(pc.and_(extra, listed), pc.is_in(examples["split"], pa.array(self.train_on))))

    def choose_outputs(self, examples: pa.Table) -> list[str]:
        """The commonest answers, each in its commonest spelling, since only that matches unanimous annotators."""
        rows = examples.filter(_vqa_in(examples, self.answers_from))
        agreed = rows["answer"].to_pylist()
        if None in agreed:
            agreed = [
                one or Counter(each).most_common(1)[0][0]
                for one, each in zip(agreed, rows["answers"].to_pylist(), strict=True)
            ]
        form_of = answer_form(examples["answers"])
        counts: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        for answer, count in Counter(agreed).most_common():
            counts[form := form_of(answer)] += count
            spellings.setdefault(form, trim(answer))
        kept = [
            spellings[form] for form, count in counts.most_common(self.max_answers) if count >= self.min_answer_count
        ]
        if agreed and not kept:
            raise LatError(f"No answer occurs {self.min_answer_count} times. Lower the model's min_answer_count.")
        return kept

    def new_outputs(self, known: list[str], examples: pa.Table) -> list[str]:
        """Another spelling of a known answer, such as "two" for "2", is not new."""
        form_of = answer_form(examples["answers"])
        present = set(map(form_of, known))
        return [answer for answer in self.choose_outputs(examples) if form_of(answer) not in present]

    def sizes(self, vocabulary: int) -> ClassifierSizes:
        return ClassifierSizes(vocabulary, answers=len(self.outputs))

    def targets(self, examples: pa.Table) -> Tensor:
        """(questions, annotators): each answer's index in `outputs`."""
        offsets = np.cumsum([0, *pc.list_value_length(examples["answers"]).to_numpy()])
        places, real = padded_places(offsets, np.arange(len(examples)))
        ids = self._ids(pc.list_flatten(examples["answers"]), answer_form(examples["answers"]))
        return torch.from_numpy(np.where(real, ids[places], NO_ANSWER))

    def loss(self, output: Tensor, targets: Tensor) -> Tensor:
        output, targets = output.float(), targets.long()
        listed = targets >= 0
        if self.loss_name in ("bce", "bce_sum"):
            wanted = soft_targets(targets, output.shape[1])
            total = functional.binary_cross_entropy_with_logits(output, wanted, reduction="sum")
            return total if self.sums else total / len(output)
        if self.loss_name == "sampled":  # one annotator's answer, drawn among those that the model can give
            drawn = (torch.rand_like(targets, dtype=torch.float32) + listed).argmax(1, keepdim=True)
            targets, listed = targets.gather(1, drawn), listed.gather(1, drawn)
        log_probs = output.log_softmax(1).gather(1, targets.clamp(min=0))
        return -((log_probs * listed).sum(1) / (targets != NO_ANSWER).sum(1).clamp(min=1)).mean()

    def predict(self, output: Tensor) -> list[str]:
        return [self.outputs[index] for index in output.argmax(1).tolist()]

    def likeliest(self, output: Tensor) -> list[tuple[str, float]]:
        logits = output[0].float()
        return best_few(logits.sigmoid() if self.loss_name.startswith("bce") else logits.softmax(0), self.outputs)

    def score(self, predictions: list[str], examples: pa.Table) -> dict[str, float]:
        return vqa_scores(predictions, examples) if _has_answers(examples) else {}

    def values(self, predictions: list[str], examples: pa.Table) -> dict[str, np.ndarray]:
        return vqa_values(predictions, examples)

    def best_possible_score(self, examples: pa.Table) -> float | None:
        if not _has_answers(examples):
            return None
        targets = self.targets(examples)
        best = targets.gather(1, (_votes(targets) * (targets >= 0)).argmax(1, keepdim=True)).clamp(min=0)
        scores = vqa_scores([self.outputs[index] for index in best[:, 0].tolist()], examples)
        return next(iter(scores.values()))

    def truths(self, examples: pa.Table) -> list[list[str]]:
        votes = (Counter(answers).most_common() for answers in examples["answers"].to_pylist())
        return [[f"{answer} ({count})" if len(each) > 1 else answer for answer, count in each] for each in votes]

    def groups(self, examples: pa.Table) -> dict[str, list[Any]]:
        return {"question type": examples["question_type"].to_pylist(), "true count": examples["count"].to_pylist()}

    def write(self, predictions: list[str], examples: pa.Table, path: Path) -> None:
        super().write(predictions, examples, path)
        if path.stem == "test":
            rules, ids = answer_rules(examples), examples["question_id"].to_pylist()
            if len(set(ids)) < len(ids):
                raise LatError("Some test questions share an id, and a submission must have each id exactly once.")
            answers = zip(ids, predictions, strict=True)
            write_json(path.with_stem("submission"), [{rules.id_key: key, rules.answer_key: a} for key, a in answers])

    def _ids(self, answers: pa.ChunkedArray, form_of: Callable[[str], str]) -> np.ndarray:
        ids = {form_of(answer): index for index, answer in enumerate(self.outputs)}
        encoded = answers.combine_chunks().dictionary_encode()
        distinct_ids = [
            ids.setdefault(form_of(answer), UNLISTED - len(ids)) for answer in encoded.dictionary.to_pylist()
        ]
        return np.array(distinct_ids, np.int32)[encoded.indices.to_numpy()]


def soft_targets(targets: Tensor, outputs: int) -> Tensor:
    """(N, outputs): the accuracy that each answer would earn."""
    votes, annotators = _votes(targets), (targets != NO_ANSWER).sum(1, keepdim=True)
    earned = credit(votes, annotators, votes.amax(1, keepdim=True)) * (targets >= 0)
    return earned.new_zeros(len(targets), outputs).scatter_reduce(1, targets.clamp(min=0), earned, "amax")


def _votes(targets: Tensor) -> Tensor:
    """For each annotator's answer, how many annotators gave it."""
    return (targets[:, :, None] == targets[:, None]).sum(2) * (targets != NO_ANSWER)


def _has_answers(examples: pa.Table) -> bool:
    return bool(pc.min(pc.list_value_length(examples["answers"])).as_py())


def _vqa_in(examples: pa.Table, splits: list[str]) -> pa.ChunkedArray:
    return pc.and_(pc.is_in(examples["split"], pa.array(splits)), pc.not_equal(examples["source"], GENOME))
