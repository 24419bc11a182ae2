"""Scores of whole-number counts."""

import numpy as np

from .scores import from_mean


def counting_values(predicted: np.ndarray, true: np.ndarray) -> dict[str, np.ndarray]:
    errors = np.asarray(predicted, np.float64) - true
    return {"rmse": errors**2, "accuracy": 100.0 * (errors == 0)}


def counting_scores(predicted: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """RMSE, and the percentage that is exactly right."""
    return {name: float(from_mean(name, each.mean())) for name, each in counting_values(predicted, true).items()}
