"""The official VQA accuracy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..words.answers import normalise, trim

ANSWER_TYPES = {"yes/no": "yes_no", "number": "number", "other": "other"}


def credit(votes: Any, answers: Any) -> Any:
    """min(1, votes / 3), averaged over leaving out each answer. Takes arrays or tensors.

    A question's only answer would always be left out, so there it is exact match.
    """
    others = votes * ((votes - 1) / 3).clip(0, 1) + (answers - votes) * (votes / 3).clip(0, 1)
    return others / answers + (answers == 1) * votes


def accuracies(predictions: Sequence[str], answers: pa.ChunkedArray) -> np.ndarray:
    """Each question's, from 0 to 1. Every distinct text is normalised once."""
    counts = pc.list_value_length(answers).to_numpy()
    starts = np.cumsum(counts) - counts
    texts = pa.chunked_array([pa.array(predictions, pa.string()), *pc.list_flatten(answers).chunks])
    encoded = texts.combine_chunks().dictionary_encode()
    distinct, ids = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def compare(form: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each question's votes for the prediction, and whether its answers differ."""
        forms = pa.array(list(map(form, distinct)), pa.string()).dictionary_encode().indices.to_numpy()
        predicted, given = np.split(forms[ids], [len(counts)])
        votes = np.add.reduceat(given == predicted.repeat(counts), starts, dtype=np.int64)
        return votes, np.minimum.reduceat(given, starts) < np.maximum.reduceat(given, starts)

    # Against unanimous answers the evaluator normalises nothing, so there "Two" is not "2".
    (literal, differ), (normalised, _) = compare(trim), compare(normalise)
    return credit(np.where(differ | (counts == 1), normalised, literal), counts)


def vqa_values(predictions: Sequence[str], examples: pa.Table) -> dict[str, np.ndarray]:
    """Overall, then by answer type, with NaN for the other types. `examples` has `answers` and `answer_type`."""
    each = 100 * accuracies(predictions, examples["answers"])
    single = pc.max(pc.list_value_length(examples["answers"])).as_py() == 1
    values = {"exact_match" if single else "accuracy": each}
    for answer_type, name in ANSWER_TYPES.items():
        if (chosen := pc.equal(examples["answer_type"], answer_type).fill_null(False).to_numpy()).any():
            values[name] = np.where(chosen, each, np.nan)
    return values


def vqa_scores(predictions: Sequence[str], examples: pa.Table) -> dict[str, float]:
    return {name: float(np.nanmean(each)) for name, each in vqa_values(predictions, examples).items()}
