"""Which entries of params.yaml each node runs, once the `tables` settings are applied."""

from typing import Any

from ..config.params import entry
from ..config.selection import SELECTORS, SELF_CRITICAL
from ..config.settings import TableSettings
from ..runtime.errors import LatError
from .description import Papers
from .nodes import Node

SUPPLIED = ("weights", "ids")  # settings that are null when nothing is public, so that the user must supply them


class Choices:
    def __init__(self, papers: Papers, params: dict[str, Any]) -> None:
        self.papers, self.params = papers, params
        self.settings = TableSettings.parse(params.get("tables"), "tables")
        self.instead: dict[str, dict[str, str | None]] = dict(self.settings.instead.items())
        for kind, swaps in self.instead.items():
            for key in filter(None, (*swaps, *swaps.values())):
                entry(params, SELECTORS[kind], key, f"A key in tables.instead.{kind}")

    def key(self, node: Node, kind: str) -> str:
        """The node's key for `dataset`, `features` or `words`. Empty if it has none, or if it is left out."""
        papers = getattr(node, kind)
        return self.instead.get(kind, {}).get(papers, papers) or ""

    def model(self, run: str) -> str:
        key = self.papers.runs[run].model
        small = key.removesuffix(SELF_CRITICAL) + "_small" + SELF_CRITICAL * key.endswith(SELF_CRITICAL)
        return small if self.settings.small and small in self.params["models"] else key

    def waits_for(self, node: Node) -> str | None:
        """The reason why the node can't run yet, or None."""
        for each in node.lineage():
            for kind, section in SELECTORS.items():
                if not getattr(each, kind):
                    continue
                if not (key := self.key(each, kind)):
                    return f"tables.instead.{kind} leaves {getattr(each, kind)} out"
                values = entry(self.params, section, key, f"The {kind} of {each.name}")
                for name in SUPPLIED:
                    if values.get(name, "") is None:
                        return f"it needs {section}.{key}.{name}, which you must supply"
        return None

    def model_settings(self, run: str) -> Any:
        from ..training.settings import read_model  # it imports torch, which most uses of this class do not need

        key = self.model(run)
        if key not in self.params["models"]:
            raise LatError(f"The run {run} needs models.{key} in params.yaml.")
        return read_model(self.params, key, self.papers.runs[run].settings)
