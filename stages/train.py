"""Train one model, and keep its best epoch on val."""

from pathlib import Path

from lat.pipeline.params import entry, read_params
from lat.pipeline.training import trainer
from lat.pipeline.training.loader import Loader
from lat.pipeline.training.settings import parse_model
from lat.stages.command import run_stage


def train(model: str, tables: Path, regions: Path, words: Path, out: Path) -> None:
    params = read_params()
    settings = parse_model(model, entry(params, "models", model))
    trainer.train(settings, Loader(tables, regions, words, settings.make_task()), params["seed"], out)


if __name__ == "__main__":
    run_stage(train)
