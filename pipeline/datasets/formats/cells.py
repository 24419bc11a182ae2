"""The text in a table's cell, whichever type the file gave it."""

import ast
import datetime
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from .records import parse_id

TEXT_KEYS = ("answer", "raw", "caption", "text")  # where a list's objects keep their text: [{"answer": "red"}, ...]
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_PRINTED_TEXTS = re.compile(rf"\[\s*(?:(?:{_QUOTED})[\s,]*)*\]")  # NumPy prints no commas
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
# A spreadsheet may show 2 as 2.00 or 2E+00. Three zeros may be a thousand, so those stay.
_FORMATTED_NUMBER = re.compile(r"[0-9]+[.,]00?|[0-9](\.[0-9]+)?[Ee]\+0[0-9]")
_FORMULA_ERRORS = {"#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"}


class BadCell(Exception):
    """Its message goes after the place of the row."""


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        if value.isascii():
            return "" if value in _FORMULA_ERRORS else value.strip()
        if _HALF_CHARACTER.search(value):
            raise BadCell("has half of a character, from a cut \\u escape")
        return unicodedata.normalize("NFC", value).replace("\N{NO-BREAK SPACE}", " ").strip()
    if isinstance(value, list | dict):
        raise BadCell("has a list or an object where one text should be")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise BadCell(f"has the date or time {value}, which a spreadsheet makes of text such as 1/2. Store it as text")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def cell_texts(value: Any) -> list[str]:
    """The answers or captions in a cell, which may hold one or a list. Empty if it holds none."""
    if isinstance(value, str) and value.startswith("["):
        value = _parse_printed_list(value.strip())
    if not isinstance(value, list):
        text = cell_text(value)
        return [text] if text else []
    # An annotator's empty answer stays, because the official score depends on the number of annotators.
    texts = [cell_text(_text_in(each) if isinstance(each, dict) else each) for each in value if each is not None]
    return texts if any(texts) else []


def cell_id(value: Any, is_typed: bool) -> int | str:
    """An id that a typed file gives as text stays text, as GQA's server needs. In a CSV file, all cells are text."""
    text = cell_text(value)
    return text if is_typed and isinstance(value, str) else parse_id(plain_number(text))


def plain_number(text: str) -> str:
    """`2.0` and `2E+00` give `2`. Other text stays as it is."""
    if not _FORMATTED_NUMBER.fullmatch(text):
        return text
    number = Decimal(text.replace(",", "."))
    return f"{number.to_integral_value():f}" if number == number.to_integral_value() else text


def _text_in(entry: dict[str, Any]) -> Any:
    for key in TEXT_KEYS:
        if key in entry:
            return entry[key]
    raise BadCell(f"has an object with none of the keys {', '.join(TEXT_KEYS)}")


def _parse_printed_list(text: str) -> Any:
    """pandas writes a list into a CSV cell as Python prints it. Other text, such as `[1, 2]`, is one answer."""
    try:
        if _PRINTED_TEXTS.fullmatch(text):
            return [ast.literal_eval(each.replace("\n", "\\n")) for each in re.findall(_QUOTED, text)]
        return ast.literal_eval(text) if text.startswith("[{") else text
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise BadCell("has a list that can't be read") from None
