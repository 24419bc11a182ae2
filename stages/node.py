"""Run one node of tables/dvc.yaml. Each kind imports only what it needs."""

from lat.pipeline.console import say
from lat.pipeline.errors import LatError
from lat.pipeline.files import read_json
from lat.pipeline.papers.choices import Choices
from lat.pipeline.papers.description import read_papers
from lat.pipeline.papers.nodes import DAG, Node, all_nodes
from lat.pipeline.params import read_params
from lat.stages.command import run_stage


def node(name: str) -> None:
    choices = Choices(read_papers(), read_params())
    if name == "check":
        from lat.pipeline.papers.fingerprints import Fingerprints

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
            from lat.stages.fetch import fetch
            from lat.stages.prepare import prepare

            key, files = choices.key(chosen, "dataset"), chosen.out / "files.json"
            fetch(key, files)
            prepare(key, files, chosen.out)
        case "extract":
            from lat.stages.extract import extract

            extract(choices.key(chosen, "features"), inputs[0], chosen.out)
        case "embed":
            from lat.stages.embed import embed

            embed(choices.key(chosen, "words"), inputs[0], inputs[1], chosen.out)
        case "train":
            from lat.pipeline.cluster import ClusterSettings
            from lat.pipeline.papers.train import train_seeds

            train_seeds(chosen, ClusterSettings.parse(choices.params["cluster"], "cluster").save_seconds)
        case "score":
            from lat.pipeline.papers.score import score_seeds

            score_seeds(chosen)


if __name__ == "__main__":
    run_stage(node)
