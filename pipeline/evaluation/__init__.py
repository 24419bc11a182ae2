"""Scoring a checkpoint, its overlap with the training data, and confidence intervals."""
