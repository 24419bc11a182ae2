"""Run one node of tables/dvc.yaml. Each kind imports only what it needs."""

from ..pipeline.config.params import read_params
from ..pipeline.io.files import read_json
from ..pipeline.papers.choices import Choices
from ..pipeline.papers.description import read_papers
from ..pipeline.papers.nodes import DAG, Node, all_nodes
from ..pipeline.runtime.console import say
from ..pipeline.runtime.errors import LatError
from .command import run_stage


def node(name: str) -> None:
    choices = Choices(read_papers(), read_params())
    if name == "check":
        from ..pipeline.papers.fingerprints import Fingerprints

        Fingerprints(choices).write()
    elif not (chosen := all_nodes(choices.papers).get(name)):
        raise LatError(f"{name} is not a node of {DAG}.")
    elif reason := read_json(chosen.fingerprint).get("waits"):
        say(f"{name} is not run, because {reason}.")
        chosen.out.mkdir(parents=True, exist_ok=True)
        (chosen.out / "waits.txt").write_text(f"{reason}\n", encoding="utf-8")  # DVC warns of an empty output
    else:
        (chosen.out / "waits.txt").unlink(missing_ok=True)
        _run(chosen, choices)


def _run(chosen: Node, choices: Choices) -> None:
    inputs = [each.out for each in chosen.inputs]
    match chosen.kind:
        case "prepare":
            from .fetch import fetch
            from .prepare import prepare

            key, files = choices.key(chosen, "dataset"), chosen.out / "files.json"
            fetch(key, files)
            prepare(key, files, chosen.out)
        case "extract":
            from .extract import extract

            extract(choices.key(chosen, "features"), inputs[0], chosen.out)
        case "embed":
            from .embed import embed

            embed(choices.key(chosen, "words"), inputs[0], inputs[1], chosen.out)
        case "train":
            from ..pipeline.papers.train import train_seeds
            from ..pipeline.runtime.cluster import ClusterSettings

            train_seeds(chosen, ClusterSettings.parse(choices.params["cluster"], "cluster").save_seconds)
        case "score":
            from ..pipeline.papers.score import score_seeds

            score_seeds(chosen)


if __name__ == "__main__":
    run_stage(node)
