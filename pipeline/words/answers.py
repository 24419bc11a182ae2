"""How the official VQA evaluator (March 2021) compares answers. Its quirks are kept, because scores depend on them."""

import re

PUNCTUATION = ';/[]"{}()=+\\_-><@`,?!'
MAX_PERIODS = 32  # it passes a flag of that value as the number of replacements
ARTICLES = {"a", "an", "the"}
NUMBERS = "zero one two three four five six seven eight nine ten"
# Ending: the words that take it. Those of "I" are missing, because the evaluator looks for them in upper case.
CONTRACTED = {
    "n't": "ai are ca could did does do had has have is might must need ought sha should was were wo would",
    "n't've": "could had might should would",
    "'ve": "could might must not should they we what where who would you",
    "'d": "he how it someone something there they where who you",
    "'d've": "he it she somebody someone something there they we who y'all you",
    "'ll": "how it somebody someone something they what who why y'all you",
    "'re": "there they what why you",
    "'s": "he how somebody someone that there what when where who why",
    "": "ma'am o'clock 'ow's'at 'twas y'all",
}

_FORMS = [stem + ending for ending, stems in CONTRACTED.items() for stem in stems.split()]
_SPELLINGS = {form[:at] + form[at + 1 :]: form for form in _FORMS for at, letter in enumerate(form) if letter == "'"}
_SPELLINGS |= {"somebody'd": "somebodyd", "none": "0"} | {word: str(n) for n, word in enumerate(NUMBERS.split())}
_MARK = re.compile(f"[{re.escape(PUNCTUATION)}]")
_GROUPED_DIGITS, _PERIOD = re.compile("[0-9],[0-9]"), re.compile(r"\.(?![0-9])")


def trim(answer: str) -> str:
    return answer.replace("\n", " ").replace("\t", " ").strip()


def normalise(answer: str) -> str:
    """Without punctuation or articles, in lower case, with digits for number words."""
    text = answer = trim(answer)
    for mark in set(_MARK.findall(answer)):
        deleted = f"{mark} " in answer or f" {mark}" in answer or _GROUPED_DIGITS.search(answer)
        text = text.replace(mark, "" if deleted else " ")
    words = _PERIOD.sub("", text, count=MAX_PERIODS).lower().split()
    return " ".join([_SPELLINGS.get(word, word) for word in words if word not in ARTICLES])
