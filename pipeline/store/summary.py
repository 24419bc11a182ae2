"""What `lat inspect` reports."""

from pathlib import Path
from typing import Any

import numpy as np

from ..runtime.errors import some
from .base import FORMAT_VERSION, MappedArray, Store


def summarise(path: Path) -> dict[str, Any]:
    """A store's counts and provenance. Every file is verified first."""
    store = Store(path)
    store.verify()
    per_item = np.diff(store.read("offsets"))
    if store.kind == "regions":
        counts = {
            "images": len(per_item),
            "regions": int(per_item.sum()),
            "images_without_regions": int((per_item == 0).sum()),
            "width": MappedArray(store, "V").shape[1],
        }
    else:
        words, width = MappedArray(store, "Q").shape
        counts = {"questions": len(per_item), "words": words, "width": width}
    return {
        "kind": store.kind,
        "format_version": FORMAT_VERSION,
        **counts,
        "bytes": sum(size for size, _ in store.files.values()),
        "digest": store.digest,
        "provenance": store.provenance,
    }


def describe(summary: dict[str, Any], indent: str = "") -> str:
    """A summary as indented lines, with long lists cut short."""
    lines = []
    for key, value in summary.items():
        if isinstance(value, dict):
            lines += [f"{indent}{key}:", describe(value, indent + "  ")]
        else:
            lines.append(f"{indent}{key}: {some(value) if isinstance(value, list) else value}")
    return "\n".join(lines)
