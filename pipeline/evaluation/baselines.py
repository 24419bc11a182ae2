"""What a model has to beat: always giving one answer, and guessing from the question. Both see only training data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ..io.files import write_json
from ..metrics.cider import CiderD
from ..metrics.scores import rounded
from ..tasks import captioning, counting, vqa
from ..tasks.base import BaseTask
from ..training.loader import Loader
from .question_only import QuestionOnly
from .results import BASELINES_FILE, baseline_stem, mean_scores, read_run, write_values
from .subjects import not_coco_values

CONSTANT, QUESTION_ONLY = "constant", "question only"
CAPTION_SAMPLE = 200  # the constant caption is chosen among this many training images' captions

Predict = Callable[[pa.Table], list[Any]]


@dataclass(frozen=True)
class Baseline:
    about: str
    predict: Predict
    for_score: dict[str, Predict] = field(default_factory=dict)  # for scores on which another rule does better

    def values(self, task: BaseTask, examples: pa.Table) -> dict[str, np.ndarray]:
        values = task.values(self.predict(examples), examples)
        for name in self.for_score.keys() & values.keys():
            values[name] = task.values(self.for_score[name](examples), examples)[name]
        if task.rows_from == "counting":
            values |= not_coco_values(examples, values)
        return values


def score_baselines(loader: Loader, out: Path) -> None:
    """Scores them on the examples that the model in `out` was scored on, and writes them beside its predictions."""
    folder, saved = out / "predictions", {}
    splits = {name: loader.split(name).examples for name in read_run(out)["main_scores"]}
    for name, baseline in fit_baselines(loader.task, loader.split("train").examples).items():
        scores = {}
        for split, examples in splits.items():
            values = baseline.values(loader.task, examples)
            write_values(folder, baseline_stem(split, name), examples["image"], values)
            scores[split] = rounded(mean_scores(values))
        saved[name] = {"about": baseline.about, "scores": scores}
    write_json(folder / BASELINES_FILE, saved)


def fit_baselines(task: BaseTask, train: pa.Table) -> dict[str, Baseline]:
    """A task that subclasses none of these three has none, because the form of its predictions is unknown."""
    if isinstance(task, counting.Task):
        return _for_counting(train)
    if isinstance(task, vqa.Task):
        return _for_vqa(train)
    if isinstance(task, captioning.Task):
        return _for_captioning(train)
    return {}


def _for_counting(train: pa.Table) -> dict[str, Baseline]:
    """The mean is the best guess for RMSE, and the commonest count for accuracy."""
    counts, guesser = train["count"].to_numpy(), QuestionOnly(train["question"])
    commonest, mean = int(np.bincount(counts).argmax()), round(counts.mean())
    one_hot = sparse.csr_array((np.ones(len(counts)), (np.arange(len(counts)), counts)))

    def likeliest(examples: pa.Table) -> list[int]:
        return guesser.likeliest(one_hot, examples["question"]).tolist()

    def expected(examples: pa.Table) -> list[int]:
        return guesser.mean(counts, examples["question"]).round().clip(min=0).astype(int).tolist()

    always = f"always gives the commonest count, {commonest}, or for rmse the mean count, {mean}"
    guesses = "guesses from the question's words: the likeliest count, or for rmse the expected count"
    return {
        CONSTANT: Baseline(always, _always(commonest), {"rmse": _always(mean)}),
        QUESTION_ONLY: Baseline(guesses, likeliest, {"rmse": expected}),
    }


def _for_vqa(train: pa.Table) -> dict[str, Baseline]:
    annotators = pc.list_value_length(train["answers"]).to_numpy()
    given = pc.list_flatten(train["answers"]).combine_chunks().dictionary_encode()
    questions = np.arange(len(train)).repeat(annotators)
    answers, guesser = given.dictionary.to_pylist(), QuestionOnly(train["question"])
    shares = sparse.csr_array(
        (1 / annotators[questions], (questions, given.indices.to_numpy())), (len(train), len(answers))
    )
    commonest = answers[shares.sum(axis=0).argmax()]

    def likeliest(examples: pa.Table) -> list[str]:
        return [answers[index] for index in guesser.likeliest(shares, examples["question"])]

    return {
        CONSTANT: Baseline(f'always gives the commonest answer, "{commonest}"', _always(commonest)),
        QUESTION_ONLY: Baseline("guesses the likeliest answer from the question's words", likeliest),
    }


def _for_captioning(train: pa.Table) -> dict[str, Baseline]:
    """The caption with the best CIDEr-D on other training images."""
    picked = np.random.default_rng(0).permutation(len(train))[:CAPTION_SAMPLE]
    images = train["captions"].take(picked).to_pylist()
    candidates = [captions[0] for captions in images]
    ids: dict[str, int] = {}
    references = captioning.Captions(images, ids, end=False)[np.arange(len(images))]
    tokens, cider = captioning.Captions([candidates], ids, end=False)[np.arange(1)], CiderD([references])
    scores = np.array([cider(tokens, image[None])[0].numpy() for image in references])
    np.fill_diagonal(scores, 0)  # a caption is among its own image's references
    best = candidates[scores.sum(axis=0).argmax()]
    return {CONSTANT: Baseline(f'writes "{best}" for every image', _always(best))}


def _always(answer: Any) -> Predict:
    return lambda examples: [answer] * len(examples)
