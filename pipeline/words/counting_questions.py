"""Reading an English counting question: whether it asks for a count, and of which of a detector's classes.

Classes are matched by name and not by word vector. A vector is often nearest to a related thing that is not the same:
"skiers" are nearer to `skis` than "people" are to `person`.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from .text import is_plural, tokenize

_COUNT_PHRASES = [("how", "many"), ("number", "of"), ("amount", "of"), ("count", "of"), ("quantity", "of"), ("count",)]
DETERMINERS = {"of", "the", "these", "those", "all"}
AFTER_SUBJECT = {
    *("are", "is", "were", "was", "do", "does", "did", "can", "could", "have", "has", "will", "would", "appear"),
    *("in", "on", "at", "of", "with", "by", "near", "under", "behind", "for", "to", "that", "there", "and", "or"),
}
_IRREGULAR_SINGULARS = {"people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse"}
_IRREGULAR_SINGULARS |= {
    "feet": "foot",
    "teeth": "tooth",
    "geese": "goose",
    "oxen": "ox",
    "cattle": "cow",
    "busses": "bus",
}
_ALWAYS_PLURAL = {"scissors", "sunglasses", "eyeglasses", "goggles", "pants", "jeans", "shorts", "headphones", "lens"}
# The first that matches is used.
_SINGULAR_RULES = [
    (r"^(tie|pie|cookie|brownie|movie|veggie|hoodie|necktie|bowtie|smoothie|beanie|goalie|magpie|ski)s$", r"\1"),
    (r"ies$", "y"),
    (r"(kni|wi)ves$", r"\1fe"),
    (r"(lea|loa|shel|cal|hal|wol|scar|hoo)ves$", r"\1f"),
    (r"(ss|sh|ch|x|^bus|cactus|lens|tomato|potato|mango|flamingo|buffalo)es$", r"\1"),
    (r"men$", "man"),
    (r"s$", ""),
]
_PLURAL_ENDINGS = [("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("sses", "s")]

# Other everyday names for the classes of COCO. Some detectors have Pascal VOC's spellings of them.
_SYNONYMS = [
    ("person", "human"),
    ("bicycle", "bike"),
    ("motorcycle", "motorbike"),
    ("airplane", "aeroplane", "plane"),
    ("car", "automobile"),
    ("cat", "kitten"),
    ("dog", "puppy"),
    ("couch", "sofa"),
    ("cup", "mug"),
    ("donut", "doughnut"),
    ("tv", "television", "tvmonitor"),
    ("refrigerator", "fridge"),
    ("cell phone", "cellphone", "phone"),
    ("dining table", "diningtable", "table"),
    ("potted plant", "pottedplant", "plant"),
    ("fire hydrant", "hydrant"),
    ("tennis racket", "racket", "racquet"),
    ("sports ball", "ball"),
    ("baseball bat", "bat"),
    ("hair drier", "hair dryer"),
    ("hot dog", "hotdog"),
]
# COCO has 91 category ids, and never annotated these. A detector such as DETR lists their names, and finds none.
_COCO_IDS, _COCO_UNANNOTATED = 91, (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)


def asks_how_many(question: str) -> bool:
    return " how many " in f" {' '.join(tokenize(question))} "


def after_count_phrase(words: list[str]) -> list[str] | None:
    """The words after "how many" or the like, and after any determiners. None if there is no such phrase."""
    for phrase in _COUNT_PHRASES:
        for start in range(len(words)):
            if tuple(words[start : start + len(phrase)]) == phrase:
                return list(dropwhile(DETERMINERS.__contains__, words[start + len(phrase) :]))
    return None


def counted_phrase(question: str) -> list[str] | None:
    """The words that name what to count: `red cars` in "How many red cars are parked?". None if it asks no count."""
    subject = list(takewhile(lambda word: word not in AFTER_SUBJECT, after_count_phrase(tokenize(question)) or []))
    if plurals := [index for index, word in enumerate(subject) if is_plural(word) and word != "sports"]:
        return subject[: plurals[0] + 1]
    return subject if asks_how_many(question) else None  # "the number of the bus" asks for no count


def singular(noun: str) -> str:
    """The usual singular of an English noun. One that is no plural stays as it is."""
    if noun in _IRREGULAR_SINGULARS or not is_plural(noun) or noun in _ALWAYS_PLURAL:
        return _IRREGULAR_SINGULARS.get(noun, noun)
    for pattern, ending in _SINGULAR_RULES:
        if re.search(pattern, noun):
            return re.sub(pattern, ending, noun)
    return noun


class DetectorClasses:
    """The classes that a detector can find, under all their names."""

    def __init__(self, classes: Sequence[str]) -> None:
        is_coco = len(classes) == _COCO_IDS and (classes[1], classes[-1]) == ("person", "toothbrush")
        findable = [name for index, name in enumerate(classes) if not (is_coco and index in _COCO_UNANNOTATED)]
        self._class_of: dict[str, str] = {}
        for name in findable:
            aliases = name.split(",")
            for alias in aliases:
                self._class_of.setdefault(" ".join(tokenize(alias)), aliases[0])
        for synonyms in _SYNONYMS:
            if known := [self._class_of[name] for name in synonyms if name in self._class_of]:
                self._class_of = dict.fromkeys(synonyms, known[0]) | self._class_of
        # A grid's cells all have one placeholder label, and imported features may have none.
        self.has_names = bool(set(classes) - {"region"})

    def asked_in(self, question: str) -> str | None:
        """The class that the question asks to count, if the detector has it."""
        phrase = counted_phrase(question) or []
        # With no plural, as in "How many giraffe stand here?", the subject may end at any word.
        ends = [len(phrase)] if phrase and is_plural(phrase[-1]) else range(len(phrase), 0, -1)
        for end in ends:
            for start in range(end):  # the longest name first, so that "hot dogs" are not dogs
                for noun in _singular_forms(phrase[end - 1]):
                    if found := self._class_of.get(" ".join([*phrase[start : end - 1], noun])):
                        return found
        return None


def _singular_forms(word: str) -> list[str]:
    """The word itself, and each singular that it could be the plural of."""
    regular = [word.removesuffix(plural) + singular for plural, singular in _PLURAL_ENDINGS if word.endswith(plural)]
    return [word, _IRREGULAR_SINGULARS.get(word, word), *regular]
