"""The official caption metrics, through pycocoevalcap."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from ..runtime.errors import LatError
from .caption_text import approximate_tokens, official_tokens
from .java import Captions, Unavailable, java_score

ORDER = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider", "spice")
MEANS = {"rouge_l": Rouge, "cider": Cider}


def caption_scores(predictions: list[str], references: list[list[str]], spice: bool) -> dict[str, Any]:
    """Times 100. A metric that could not run has its reason under `absent`, and any other caveat is the `note`."""
    wanted, results, note = _tokenize(predictions, references)
    remarks: dict[str, Any] = {"absent": {} if spice else {"spice": "it is turned off"}, "note": note}
    with ThreadPoolExecutor() as threads:
        running = {name: threads.submit(java_score, name, wanted, results) for name in ["meteor"] + ["spice"] * spice}
        scores = dict(zip(ORDER, Bleu().compute_score(wanted, results, verbose=0)[0], strict=False))
        scores |= {name: kind().compute_score(wanted, results)[0] for name, kind in MEANS.items()}
        for name, future in running.items():
            try:
                scores[name] = future.result()
            except Unavailable as reason:
                remarks["absent"][name] = str(reason)
    numbers = {name: 100 * float(scores[name]) for name in ORDER if name in scores}
    return numbers | {key: value for key, value in remarks.items() if value}


def caption_values(predictions: list[str], references: list[list[str]]) -> dict[str, np.ndarray]:
    """Each image's ROUGE-L and CIDEr. BLEU and METEOR are not means over images."""
    wanted, results, _ = _tokenize(predictions, references)
    return {name: 100 * kind().compute_score(wanted, results)[1] for name, kind in MEANS.items()}


def _tokenize(predictions: list[str], references: list[list[str]]) -> tuple[Captions, Captions, str]:
    texts, note = [*predictions, *(caption for captions in references for caption in captions)], ""
    try:
        tokens = iter(official_tokens(texts))
    except Unavailable as reason:
        tokens = iter(approximate_tokens(texts))
        note = f"The scores use an approximation of the official tokenizer, because {reason}"
    results = {image: [next(tokens)] for image in range(len(predictions))}
    wanted = {image: list(islice(tokens, len(captions))) for image, captions in enumerate(references)}
    if not any(map(any, wanted.values())):
        raise LatError("No reference caption has a word.")
    return wanted, results, note
