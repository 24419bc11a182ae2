"""Deciding whether two answers are the same.

`normalise` follows the official VQA evaluator of March 2021. Its quirks are kept, because published scores depend on
them. `canonical` is for all other data, where dropping symbols would make `-5` equal `5`.
"""

import re
import unicodedata

import regex

OFFICIAL_ANNOTATORS = 10
PUNCTUATION = ';/[]"{}()=+\\_-><@`,?!'
MAX_PERIODS = 32  # the evaluator passes re.UNICODE, which equals 32, as the number of replacements
ARTICLES = {"a", "an", "the"}
NUMBERS = "zero one two three four five six seven eight nine ten"
# Each contraction's ending, and the words that take it. "I" is missing because the evaluator never matches it.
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
    """The official form: lower case, without punctuation or articles, and with digits for number words."""
    text = answer = trim(answer)
    for mark in set(_MARK.findall(answer)):
        deleted = f"{mark} " in answer or f" {mark}" in answer or _GROUPED_DIGITS.search(answer)
        text = text.replace(mark, "" if deleted else " ")
    words = _PERIOD.sub("", text, count=MAX_PERIODS).lower().split()
    return " ".join([_SPELLINGS.get(word, word) for word in words if word not in ARTICLES])


def normalise_textvqa(answer: str) -> str:
    """TextVQA's evaluator first deletes commas and question marks, and makes `'s` a word."""
    return normalise(answer.lower().replace(",", "").replace("?", "").replace("'s", " 's"))


# Punctuation that only separates words. Signs, such as in `-5`, `B+`, `C#`, `50%` and `1/2`, are not matched.
_SEPARATOR = regex.compile(
    r"""
    (?<=\p{L}) [-/] (?=\w) | (?<=\d) - (?=\p{L})  # t-shirt, black/white, 3-d
    | (?<=\s) - (?=\s)
    | (?<!\d) : | : (?!\d)
    | (?<!\d) , | , (?!\d)
    | (?<!\p{L}) ' (?<!\d') | (?<!\d) " | (?<=\p{L}) ' (?!\p{L})  # quotes, but not feet and inches
    | [\p{P}--[-/:,.'"%\#&*@]]
    """,
    regex.VERBOSE | regex.V1,
)
_THOUSANDS_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9]{3}\b)")
_PLAIN_MARKS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}\N{RIGHT SINGLE QUOTATION MARK}", "---'")


def canonical(answer: str) -> str:
    """Ignores letter case, sentence punctuation, a leading article and how a small number is spelt. Keeps signs."""
    text = unicodedata.normalize("NFKC", answer).casefold().translate(_PLAIN_MARKS).strip()
    plain = regex.sub(r'^"(.*)"$', r"\1", text)
    words = _SEPARATOR.sub(" ", _PERIOD.sub("", _THOUSANDS_COMMA.sub("", plain))).split()
    if len(words) > 1 and words[0] in ARTICLES and words[1] not in ("+", "-"):
        words = words[1:]
    joined = " ".join(_SPELLINGS.get(word, word) for word in words)
    return joined or text  # an answer such as `?` is nothing but punctuation


_MEMBER_COMMA = re.compile(r"(?<![0-9]),|,(?![0-9])")  # not the comma of 1,000 or 2,5


def set_members(answer: str) -> list[str]:
    return [member.strip() for member in _MEMBER_COMMA.split(answer) if member.strip()]


def set_form(answer: str) -> str:
    """The same for all answers that list the same things between commas, in any order."""
    return ",".join(sorted(set(map(canonical, set_members(answer)))))
