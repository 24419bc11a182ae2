"""Fonts for text in any script. Matplotlib's own font lacks most of those of Asia."""

import logging
import unicodedata
import warnings
from contextlib import AbstractContextManager
from functools import cache

from matplotlib import font_manager, rc_context

from ..runtime.console import say

DEFAULT_FAMILY = "DejaVu Sans"
CJK_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")

warnings.filterwarnings("ignore", "Glyph .* missing from font")  # `fonts_for` says so once, in place of once a glyph
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # a fallback font often has no bold face


def fonts_for(text: str) -> AbstractContextManager[None]:
    """Text that is created inside this context falls back on installed fonts that have the glyphs."""
    families = [DEFAULT_FAMILY]
    for character in filter(str.isalpha, text):
        if family := _family_with(character):
            families.append(family)
        else:
            _name_missing_font(unicodedata.name(character, "Unknown").split()[0])
    return rc_context({"font.family": list(dict.fromkeys(families))})


def is_right_to_left(text: str) -> bool:
    """As in Unicode's rule, the first letter decides."""
    return unicodedata.bidirectional(next(filter(str.isalpha, text), "a")) in ("R", "AL")


@cache
def _family_with(character: str) -> str | None:
    if font_manager.get_font(font_manager.findfont(DEFAULT_FAMILY)).get_char_index(ord(character)):
        return DEFAULT_FAMILY
    # Matplotlib's own list of fonts is not updated when one is installed.
    for path in sorted(font_manager.findSystemFonts()):
        try:
            font = font_manager.get_font(path)
        except RuntimeError:  # FreeType can't read it
            continue
        if font.get_char_index(ord(character)):
            font_manager.fontManager.addfont(path)
            return font.family_name
    return None


@cache
def _name_missing_font(script: str) -> None:
    name = "CJK" if script in CJK_SCRIPTS else script.title()
    say(f"No font here has {name} letters, so the figure shows boxes for them. Install Noto Sans {name}.")
