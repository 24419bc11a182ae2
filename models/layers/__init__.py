"""Layers that several models share. The most common ones can be imported directly from this package."""

from .common import (
    BiLSTM,
    GatedTanh,
    RowNorm,
    TunedWords,
    gated_tanh,
    glimpse,
    hidden_layer,
    last_real,
    lowered,
    normed_classifier,
    normed_linear,
    normed_relu,
    packed_words,
    real_mean,
    weighted_sum,
)

__all__ = [
    "BiLSTM",
    "GatedTanh",
    "RowNorm",
    "TunedWords",
    "gated_tanh",
    "glimpse",
    "hidden_layer",
    "last_real",
    "lowered",
    "normed_classifier",
    "normed_linear",
    "normed_relu",
    "packed_words",
    "real_mean",
    "weighted_sum",
]
