"""A score node: every seed of one run, on one data set."""

from ..config.revision import revision
from ..evaluation.scoring import evaluate
from ..io.files import hash_json, read_json, write_json
from ..training.checkpoint import load_checkpoint
from ..training.loader import Loader
from .nodes import RESULT, Node
from .train import DONE


def score_seeds(node: Node) -> None:
    facts, (tables, regions, words, trained) = read_json(node.fingerprint), (each.out for each in node.inputs)
    seeds = []
    for name in (f"seed{seed}" for seed in range(facts["seeds"])):
        checkpoint = load_checkpoint(trained / name / "checkpoint")
        loader = Loader(tables, regions, words, checkpoint.settings.make_task())
        metrics = evaluate(checkpoint, loader, node.out / name, each=True)
        seeds.append({"metrics": metrics, "commit": read_json(trained / name / DONE)["commit"]})
    examples = {split: len(loader.split(split)) for split in metrics}
    result = {"fingerprint": hash_json(facts), "commit": revision(), "digests": loader.digests}
    write_json(node.out / RESULT, result | {"examples": examples, "seeds": seeds})
