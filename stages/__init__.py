"""One thin command per DAG stage, and the `lat` command."""

import gc

# Importing torch creates a million long-lived objects, which the garbage collector would scan again and again.
gc.set_threshold(100_000)
