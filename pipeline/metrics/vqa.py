"""VQA accuracy: the official one for ten annotators, and a score that a perfect answer maxes out for fewer."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..store.tables import ANSWER_TYPES, AnswerRules, answer_rules
from ..words.answers import OFFICIAL_ANNOTATORS, canonical, normalise, normalise_textvqa, set_form, trim

VQA_RULES = AnswerRules()


def credit(votes: Any, annotators: Any, most_votes: Any) -> Any:
    """The score of an answer that `votes` annotators gave, when the commonest has `most_votes`. For arrays or tensors.

    With ten annotators it is the official min(1, votes / 3), averaged over leaving out each annotator in turn.
    With fewer, no answer might reach three votes, so it is min(1, votes / min(3, most_votes)).
    """
    official = votes * ((votes - 1) / 3).clip(0, 1) + (annotators - votes) * (votes / 3).clip(0, 1)
    soft = (votes / most_votes.clip(1, 3)).clip(0, 1)
    return (annotators >= OFFICIAL_ANNOTATORS) * official / annotators + (annotators < OFFICIAL_ANNOTATORS) * soft


def answer_form(answers: pa.ChunkedArray) -> Callable[[str], str]:
    """The function under which this data set's answers count as the same."""
    most = pc.max(pc.list_value_length(answers)).as_py() or 0
    return normalise if most >= OFFICIAL_ANNOTATORS else canonical


def accuracies(predictions: Sequence[str], answers: pa.ChunkedArray, rules: AnswerRules = VQA_RULES) -> np.ndarray:
    """Each question's score, from 0 to 1. Every distinct text is normalised only once."""
    annotators = pc.list_value_length(answers).to_numpy()
    if rules.evaluator == "vizwiz":  # it normalises every prediction, and no annotator's answer
        predictions = list(map(cache(normalise), predictions))
    starts = np.cumsum(annotators) - annotators
    texts = pa.chunked_array([pa.array(predictions, pa.string()), *pc.list_flatten(answers).chunks])
    encoded = texts.combine_chunks().dictionary_encode()
    distinct, ids = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def compare(form: Callable[[str], str]) -> tuple[np.ndarray, np.ndarray]:
        """Each question's votes for the prediction, and an id for the form of each annotator's answer."""
        forms = pa.array(list(map(form, distinct)), pa.string()).dictionary_encode().indices.to_numpy()
        predicted, given = np.split(forms[ids], [len(annotators)])
        return np.add.reduceat(given == predicted.repeat(annotators), starts, dtype=np.int64), given

    votes, literal = compare(normalise_textvqa if rules.evaluator == "textvqa" else trim)
    if rules.evaluator == "vqa":  # it normalises nothing when the annotators are unanimous, so there "Two" is not "2"
        unanimous = np.minimum.reduceat(literal, starts) == np.maximum.reduceat(literal, starts)
        votes = np.where(unanimous, votes, compare(normalise)[0])
    most_votes = annotators
    if (few := annotators < OFFICIAL_ANNOTATORS).any():
        canonical_votes, given = compare(set_form if rules.sets else canonical)
        question_and_answer = np.arange(len(annotators)).repeat(annotators) * len(distinct) + given
        _, inverse, counts = np.unique(question_and_answer, return_inverse=True, return_counts=True)
        votes, most_votes = np.where(few, canonical_votes, votes), np.maximum.reduceat(counts[inverse], starts)
    return credit(votes, annotators, most_votes)


def vqa_values(predictions: Sequence[str], examples: pa.Table) -> dict[str, np.ndarray]:
    """Each question's score times 100: overall, then for each answer type, with NaN for questions of other types."""
    scores = 100 * accuracies(predictions, examples["answers"], answer_rules(examples))
    annotators = pc.min_max(pc.list_value_length(examples["answers"])).as_py()
    if annotators["min"] >= OFFICIAL_ANNOTATORS:
        values = {"accuracy": scores}
    else:
        values = {"exact_match" if annotators["max"] == 1 else "soft_accuracy": scores}
    for answer_type, name in ANSWER_TYPES.items():
        if (chosen := pc.equal(examples["answer_type"], answer_type).fill_null(False).to_numpy()).any():
            values[name] = np.where(chosen, scores, np.nan)
    return values


def vqa_scores(predictions: Sequence[str], examples: pa.Table) -> dict[str, float]:
    return {name: float(np.nanmean(each)) for name, each in vqa_values(predictions, examples).items()}
