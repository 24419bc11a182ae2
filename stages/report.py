"""Put the selected models' scores in one table, and write the HTML report."""

from pathlib import Path

from ..pipeline.config.params import read_params
from ..pipeline.report.page import report_page
from ..pipeline.report.scores import scores_page
from .command import run_stage


def report(results: Path, tables: Path, out: Path) -> None:
    params = read_params()
    page = scores_page(params, results, tables)
    out.mkdir(parents=True, exist_ok=True)
    (out / "scores.md").write_text(page, encoding="utf-8")
    (out / "report.html").write_text(report_page(params, results, tables), encoding="utf-8")
    print(page)


if __name__ == "__main__":
    run_stage(report)
