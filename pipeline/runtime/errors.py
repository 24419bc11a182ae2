"""Failures that the user can mend."""

from collections.abc import Sequence


class LatError(Exception):
    """Shown as one plain message, with no traceback."""


def some(items: Sequence[object], most: int = 5) -> str:
    """The first few items, for a message."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
