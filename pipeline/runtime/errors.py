"""Errors that the user can fix, and helpers for their messages."""

from collections.abc import Sequence


class LatError(Exception):
    """Shown as one plain message, with no traceback."""


def some(items: Sequence[object], most: int = 5) -> str:
    """Lists the first few items, for a message."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def first_line(error: Exception) -> str:
    """The first line of a library's error message, or the error's type if it has no message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
