"""Batch sizes for inference, by device type. They affect speed and memory, so changing one re-runs nothing."""

# One image already keeps a CPU busy, and a larger batch no longer fits in its cache.
IMAGES_PER_BATCH = {"cpu": 1, "cuda": 16}
CROPS_PER_BATCH = {"cpu": 8, "cuda": 256}
WORDS_PER_BATCH = 256
PHRASES_PER_BATCH = {"cpu": 16, "cuda": 512}
EXAMPLES_PER_BATCH = 128

# Extraction saves its work in parts of this many images, so an interruption loses at most one part per worker.
IMAGES_PER_PART = {"cpu": 16, "cuda": 256}
DECODING_THREADS = {"cpu": 1, "cuda": 8}
