"""Set the selected models' scores in one table."""

from pathlib import Path

from lat.pipeline.params import read_params
from lat.pipeline.report.scores import scores_page
from lat.stages.command import run_stage


def report(results: Path, out: Path) -> None:
    page = scores_page(read_params(), results)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8")
    print(page)


if __name__ == "__main__":
    run_stage(report)
