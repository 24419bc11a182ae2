"""Check that each selected model can be trained on the data, before features are extracted."""

from pathlib import Path

from ..pipeline.config.params import read_params
from ..pipeline.config.selection import selected_models
from ..pipeline.experiment.data_check import check_model_on_data
from ..pipeline.training.settings import read_model
from .command import run_stage


def check_data(tables: Path, out: Path) -> None:
    params = read_params()
    for key in selected_models(params):
        check_model_on_data(key, read_model(params, key), tables)
    # Always the same text, so that `extract` waits for this stage and is not re-run by it.
    out.write_text("ok\n")


if __name__ == "__main__":
    run_stage(check_data)
