"""Measurements of speed and scores. Run each from the checkout as `python -m lat.benchmarks.NAME`."""
