"""Guessing an answer from the question's words alone. It needs no network, so every run can afford it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ..words.text import tokenize

OPENING_WORDS = 4
SMOOTHING = 3  # a phrase seen in n questions has a weight of n / (n + SMOOTHING)
LEAST_SHARE = 0.02  # a phrase's answers under this share of its commonest are dropped, to save time and memory
RIDGE, RIDGE_STEPS = 30, 50
QUESTIONS_AT_ONCE = 2**12


class QuestionOnly:
    def __init__(self, questions: pa.ChunkedArray) -> None:
        """`questions` are those of the training set."""
        self._columns: dict[str, int] = {}
        distinct, rows = _distinct(questions)
        self._train = self._phrase_matrix(distinct, learn=True)[rows]

    def likeliest(self, answers: sparse.csr_array, questions: pa.ChunkedArray) -> np.ndarray:
        """Each question's answer, as a column of `answers`, which is (training questions, answers).

        Each of a question's phrases votes for the answers that it had in training, in proportion to their shares.
        """
        weights = sparse.diags_array(1 / (self._train.sum(axis=0) + SMOOTHING))
        votes = sparse.csr_array(weights @ (self._train.T @ answers))
        commonest = votes.max(axis=1).toarray().ravel()
        votes.data[votes.data < LEAST_SHARE * commonest.repeat(np.diff(votes.indptr))] = 0
        votes.eliminate_zeros()
        distinct, rows = _distinct(questions)
        phrases = self._phrase_matrix(distinct)
        starts = range(0, len(distinct), QUESTIONS_AT_ONCE)
        best = [(phrases[start : start + QUESTIONS_AT_ONCE] @ votes).argmax(axis=1) for start in starts]
        return np.concatenate(best)[rows]

    def mean(self, counts: np.ndarray, questions: pa.ChunkedArray) -> np.ndarray:
        """Each question's expected count, by ridge regression on its phrases."""
        weights = lsqr(self._train, counts - counts.mean(), damp=RIDGE**0.5, iter_lim=RIDGE_STEPS)[0]
        distinct, rows = _distinct(questions)
        return counts.mean() + (self._phrase_matrix(distinct) @ weights)[rows]

    def _phrase_matrix(self, questions: list[str], learn: bool = False) -> sparse.csr_array:
        """(questions, phrases), with a 1 for each training phrase that a question has."""
        columns, offsets = [], [0]
        for question in questions:
            for phrase in _phrases(question):
                if learn or phrase in self._columns:
                    columns.append(self._columns.setdefault(phrase, len(self._columns)))
            offsets.append(len(columns))
        return sparse.csr_array((np.ones(len(columns)), columns, offsets), (len(questions), len(self._columns)))


def _phrases(question: str) -> list[str]:
    """Its first 0 to 4 words, the whole question, and each later word joined to the first two."""
    words = tokenize(question)
    openings = [" ".join(words[:length]) for length in (*range(OPENING_WORDS + 1), len(words))]
    kind = " ".join(words[:2])
    return list(dict.fromkeys([*openings, *(f"{kind}|{word}" for word in words[2:])]))


def _distinct(questions: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """The different texts, and each question's place among them."""
    encoded = pc.fill_null(questions, "").combine_chunks().dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
