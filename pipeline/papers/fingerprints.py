"""One small file per node, with the code, settings and weights that decide its output."""

from functools import cache
from typing import Any

from ..config.params import parse_entry
from ..config.selection import SELECTORS
from ..config.sources import fingerprint
from ..experiment.fingerprints import entry_fingerprint
from ..io.files import hash_file, hash_json, write_json
from ..runtime.errors import LatError
from .choices import Choices
from .description import PAPERS
from .nodes import DAG, WORK, Node, all_nodes, dag_text

USES = {"prepare": "dataset", "extract": "features", "embed": "words"}


class Fingerprints:
    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.of, self._entry = cache(self._of), cache(self._of_entry)

    def write(self) -> None:
        if DAG.read_text(encoding="utf-8") != dag_text(self.choices.papers):
            raise LatError(f"{DAG} is not that of {PAPERS}. Run `python -m lat.stages.plan`.")
        for node in all_nodes(self.choices.papers).values():
            write_json(node.fingerprint, self.of(node))
        drawing = [fingerprint("stages/draw.py"), hash_file(PAPERS), self.choices.settings.model_dump()]
        write_json(WORK / "fingerprints/draw.json", hash_json(drawing))

    def _of(self, node: Node) -> dict[str, Any]:
        if reason := self.choices.waits_for(node):
            return {"waits": reason}
        if node.kind in USES:
            return self._entry(node.kind, self.choices.key(node, USES[node.kind]))
        model = self.choices.model_settings(node.run or "")
        code = fingerprint(f"pipeline/papers/{node.kind}.py", model.source, model.task_source)
        facts = {"code": hash_json(code), "settings": model.model_dump(), "seeds": self.choices.settings.seeds}
        if node.kind == "score":  # so that one comparison tells whether a result is still current
            facts["made_from"] = hash_json([self.of(each) for each in node.lineage()[:-1]])
        return facts

    def _of_entry(self, kind: str, key: str) -> dict[str, Any]:
        section = SELECTORS[USES[kind]]
        settings = parse_entry(section, key, self.choices.params[section][key])
        sources = {"sources": hash_json(settings.sources())} if kind == "prepare" else {}
        return {"code": hash_json(entry_fingerprint(kind, settings)), "settings": settings.model_dump()} | sources
