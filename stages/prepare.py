"""Turn a data set into the images, questions and captions tables."""

import gc
from dataclasses import replace
from pathlib import Path

from ..pipeline.config.params import read_entry
from ..pipeline.datasets.base import check_tables
from ..pipeline.datasets.summary import describe_tables, write_summary
from ..pipeline.io.files import read_json
from ..pipeline.runtime.console import say
from .command import run_stage


def prepare(dataset: str, files: Path, out: Path) -> None:
    gc.disable()  # the collector would scan millions of rows, and find nothing to free
    settings = read_entry("datasets", dataset)
    tables = replace(settings.read(read_json(files)["files"], out), skip_unreadable=settings.skip_unreadable)
    check_tables(tables)
    tables.write(out)
    write_summary(tables, out)
    say(describe_tables(tables))


if __name__ == "__main__":
    run_stage(prepare)
