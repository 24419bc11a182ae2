"""Scoring a checkpoint, its overlap with the training data, baselines, and intervals over seeds and images."""
