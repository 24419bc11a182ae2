"""The official caption metrics, through pycocoevalcap."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from ..runtime.errors import LatError
from ..words.text import tokenize
from .caption_text import approximate_tokens, is_in_another_script, official_tokens
from .java import Captions, Unavailable, java_score
from .scores import cider_is_defined

ORDER = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider", "spice")


@dataclass(frozen=True)
class Tokenized:
    references: Captions
    predictions: Captions
    is_latin_script: bool
    note: str

    @property
    def per_image_scorers(self) -> dict[str, Any]:
        """The metrics that are means over images."""
        return {"rouge_l": Rouge()} | ({"cider": Cider()} if cider_is_defined(self.references.values()) else {})


def caption_scores(predictions: list[str], references: list[list[str]], spice: bool) -> dict[str, Any]:
    """Scores times 100. `absent` gives the reason for each metric that is missing, and `note` any other remark."""
    text = _tokenize(predictions, references)
    absent = {} if spice else {"spice": "it is turned off"}
    java_metrics = ["meteor", "spice"] if spice else ["meteor"]
    if not text.is_latin_script:
        absent |= dict.fromkeys(java_metrics, "it is for English")
        java_metrics = []
    with ThreadPoolExecutor() as threads:
        running = {name: threads.submit(java_score, name, text.references, text.predictions) for name in java_metrics}
        scores = dict(zip(ORDER, Bleu().compute_score(text.references, text.predictions, verbose=0)[0], strict=False))
        for name, scorer in text.per_image_scorers.items():
            scores[name] = scorer.compute_score(text.references, text.predictions)[0]
        for name, future in running.items():
            try:
                scores[name] = future.result()
            except Unavailable as reason:
                absent[name] = str(reason)
    if "cider" not in scores:
        absent["cider"] = "it needs several images with different references"
    numbers = {name: 100 * float(scores[name]) for name in ORDER if name in scores}
    return numbers | {key: value for key, value in {"absent": absent, "note": text.note}.items() if value}


def caption_values(predictions: list[str], references: list[list[str]]) -> dict[str, np.ndarray]:
    """Each image's ROUGE-L and CIDEr. BLEU and METEOR are not means over images."""
    text = _tokenize(predictions, references)
    scorers = text.per_image_scorers
    return {name: 100 * each.compute_score(text.references, text.predictions)[1] for name, each in scorers.items()}


def _tokenize(predictions: list[str], references: list[list[str]]) -> Tokenized:
    all_references = [caption for captions in references for caption in captions]
    texts, note = [*predictions, *all_references], ""
    is_latin_script = not any(map(is_in_another_script, all_references))
    if not is_latin_script:
        tokens = [" ".join(tokenize(text)) for text in texts]
        note = "The references are not all in the Latin script, so the text was split at Unicode word boundaries"
    else:
        try:
            tokens = official_tokens(texts)
        except Unavailable as reason:
            tokens = approximate_tokens(texts)
            note = f"The scores use an approximation of the official tokenizer, because {reason}"
    stream = iter(tokens)
    predicted = {image: [next(stream)] for image in range(len(predictions))}
    wanted = {image: list(islice(stream, len(captions))) for image, captions in enumerate(references)}
    if not any(map(any, wanted.values())):
        raise LatError("No reference caption has a word.")
    return Tokenized(wanted, predicted, is_latin_script, note)
