"""A train node: one run, once per seed."""

import shutil

from ..config.revision import revision
from ..io.files import hash_file, hash_json, read_json, write_json
from ..runtime.console import say
from ..training import trainer
from ..training.checkpoint import CONFIG, load_checkpoint
from ..training.loader import Loader
from ..training.settings import parse_model
from .nodes import Node

DONE = "done.json"


def train_seeds(node: Node, save_seconds: float) -> None:
    """A seed that was finished from the same code, settings and inputs is kept."""
    facts = read_json(node.fingerprint)
    settings, (tables, regions, words, *starts) = parse_model(node.key, facts["settings"]), (n.out for n in node.inputs)
    for seed in range(facts.pop("seeds")):
        loader, out = Loader(tables, regions, words, settings.make_task()), node.out / f"seed{seed}"
        start = starts[0] / out.name / "checkpoint" if starts else None
        inputs = [facts, loader.digests, start and hash_file(start / CONFIG)]
        if (out / DONE).is_file() and read_json(out / DONE)["inputs"] == hash_json(inputs):
            say(f"Seed {seed} is already trained.")
            continue
        shutil.rmtree(out, ignore_errors=True)
        commit = revision()
        trainer.train(settings, loader, seed, out, load_checkpoint(start) if start else None, save_seconds)
        write_json(out / DONE, {"inputs": hash_json(inputs), "commit": commit})
