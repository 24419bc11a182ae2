"""Train one model, and keep its best epoch on val."""

from pathlib import Path

from ..pipeline.config.params import read_params
from ..pipeline.runtime.cluster import ClusterSettings
from ..pipeline.training import trainer
from ..pipeline.training.checkpoint import load_checkpoint
from ..pipeline.training.loader import Loader
from ..pipeline.training.settings import read_model
from .command import run_stage


def train(model: str, tables: Path, regions: Path, words: Path, out: Path, start: Path | None = None) -> None:
    params = read_params()
    settings = read_model(params, model)
    loader = Loader(tables, regions, words, settings.make_task())
    seconds = ClusterSettings.parse(params["cluster"], "cluster").save_seconds
    trainer.train(settings, loader, params["seed"], out, load_checkpoint(start) if start else None, seconds)


if __name__ == "__main__":
    run_stage(train)
