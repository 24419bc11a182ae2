"""One small file per node, with the same fingerprint as its stage has in an ordinary run."""

from typing import Any

from ..config.named_files import hash_named_files
from ..config.params import entry, parse_entry
from ..config.selection import SELECTORS
from ..experiment.fingerprints import entry_fingerprint, evaluation_fingerprint
from ..experiment.input_files import dataset_files
from ..io.files import write_json
from ..training.cache_key import training_key
from .choices import Choices
from .nodes import ENTRY_OF, Node, all_nodes


def write_node_fingerprints(choices: Choices) -> None:
    for node in all_nodes(choices.papers).values():
        if not choices.waits_for(node):
            write_json(node.fingerprint, _fingerprint(node, choices))


def _fingerprint(node: Node, choices: Choices) -> dict[str, Any]:
    if node.kind not in ENTRY_OF:
        model = choices.model_settings(node.run or "")
        return training_key(model) if node.kind == "train" else evaluation_fingerprint(model)
    section, key = SELECTORS[ENTRY_OF[node.kind]], choices.key(node, ENTRY_OF[node.kind])
    values = entry(choices.params, section, key)
    # `prepare` reads the list of the data set's files from its fingerprint.
    files = dataset_files(choices.params, key) if node.kind == "prepare" else {"named_files": hash_named_files(values)}
    return entry_fingerprint(node.kind, parse_entry(section, key, values)) | files
