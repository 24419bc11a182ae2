"""Generated stores and tables, with the widths, vocabularies and lengths of COCO's and VQA v2's."""

from itertools import cycle, islice
from pathlib import Path

import numpy as np

from ..pipeline.io.hashing import hash_json
from ..pipeline.store.image_regions import Regions
from ..pipeline.store.regions import write_regions
from ..pipeline.store.tables import Tables
from ..pipeline.store.words import write_words

IMAGES, QUESTIONS, CLASSES, FEATURE_WIDTH, WORD_WIDTH = 1280, 32_000, 1600, 2048, 300
WORDS, CAPTION_WORDS, ANSWERS = 15_000, 9486, 3129
VAL_EVERY = 10


def write_workload(folder: Path, least: int, most: int, padded: bool = False) -> tuple[Path, Path, Path]:
    """Images have `least` to `most` regions. With `padded`, every image, question and caption is the longest."""
    random = np.random.default_rng(0)

    def lengths(median: float, spread: float, low: int, high: int, count: int) -> list[int]:
        drawn = random.lognormal(np.log(median), spread, count).round().clip(high if padded else low, high)
        return drawn.astype(int).tolist()

    def regions(count: int) -> Regions:
        features = random.standard_normal((count, FEATURE_WIDTH), np.float32).clip(0)
        boxes = np.sort(random.uniform(0, 480, (count, 2, 2)), axis=1).reshape(count, 4)
        return Regions(features, boxes, (480, 480), random.integers(CLASSES, size=count), random.random(count))

    images = {f"{number}.jpg": hash_json(number) for number in range(IMAGES)}
    splits = ["train" if number % VAL_EVERY else "val" for number in range(IMAGES)]
    vocabulary = [f"w{number}" for number in range(WORDS)]
    asked = [[vocabulary[each] for each in random.zipf(1.2, n) % WORDS] for n in lengths(5.9, 0.3, 3, 14, QUESTIONS)]
    questions = [
        {"source": "vqa", "question_id": number, "image": f"{number % IMAGES}.jpg", "question": " ".join(words)}
        | dict.fromkeys(("split", "count_split"), splits[number % IMAGES])
        | {"answer": (answer := f"w{number % ANSWERS}"), "answers": [answer] * 10, "count": number % 7}
        for number, words in enumerate(asked)
    ]
    # The words take turns, so that each is common enough to be kept.
    turns = {split: cycle(vocabulary[:CAPTION_WORDS]) for split in ("train", "val")}
    captions = [
        {"image": f"{image}.jpg", "image_id": image, "split": splits[image]}
        | {"caption": " ".join(islice(turns[splits[image]], n))}
        for image in range(IMAGES)
        for n in lengths(10.3, 0.2, 7, 16, 5)
    ]
    provenance = {"classes": vocabulary[:CLASSES], "settings": {}}
    counts = lengths(28.5, 0.5, least, most, IMAGES)
    Tables(folder, images, questions, captions, generated=True).write(folder / "tables")
    write_regions(folder / "regions", zip(images, images.values(), map(regions, counts), strict=True), provenance)
    vectors = {name: random.normal(0, 0.4, (rows, WORD_WIDTH)) for name, rows in (("L", CLASSES), ("Q", WORDS))}
    write_words(folder / "words", vectors, vocabulary, asked, provenance)
    return folder / "tables", folder / "regions", folder / "words"
