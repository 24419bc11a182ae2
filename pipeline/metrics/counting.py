"""Scores of whole-number counts."""

import numpy as np


def counting_scores(predicted: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """RMSE, and the percentage that is exactly right."""
    errors = np.asarray(predicted, np.float64) - true
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "accuracy": float(100 * np.mean(errors == 0))}
