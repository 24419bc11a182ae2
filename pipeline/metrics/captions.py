"""The official caption metrics, through pycocoevalcap."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from lat.pipeline.errors import LatError
from lat.pipeline.metrics.caption_text import approximate_tokens, official_tokens
from lat.pipeline.metrics.java import Unavailable, java_score

ORDER = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider", "spice")


def caption_scores(predictions: list[str], references: list[list[str]], spice: bool) -> dict[str, Any]:
    """Times 100. A metric that could not run has its reason under `absent`, and any other caveat is the `note`."""
    texts = [*predictions, *(caption for captions in references for caption in captions)]
    remarks: dict[str, Any] = {"absent": {} if spice else {"spice": "it is turned off"}}
    try:
        tokens = iter(official_tokens(texts))
    except Unavailable as reason:
        tokens = iter(approximate_tokens(texts))
        remarks["note"] = f"The scores use an approximation of the official tokenizer, because {reason}"
    results = {image: [next(tokens)] for image in range(len(predictions))}
    wanted = {image: list(islice(tokens, len(captions))) for image, captions in enumerate(references)}
    if not any(map(any, wanted.values())):
        raise LatError("No reference caption has a word.")

    with ThreadPoolExecutor() as threads:
        running = {name: threads.submit(java_score, name, wanted, results) for name in ["meteor"] + ["spice"] * spice}
        scores = dict(zip(ORDER, Bleu().compute_score(wanted, results, verbose=0)[0], strict=False))
        scores |= {
            "rouge_l": Rouge().compute_score(wanted, results)[0],
            "cider": Cider().compute_score(wanted, results)[0],
        }
        for name, future in running.items():
            try:
                scores[name] = future.result()
            except Unavailable as reason:
                remarks["absent"][name] = str(reason)
    numbers = {name: 100 * float(scores[name]) for name in ORDER if name in scores}
    return numbers | {key: value for key, value in remarks.items() if value}
