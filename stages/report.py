"""Compare the selected models in tables, and write the HTML report."""

from pathlib import Path

from ..pipeline.config.params import read_params
from ..pipeline.io.files import write_json
from ..pipeline.report.experiments import make_record
from ..pipeline.report.page import report_page
from ..pipeline.report.scores import read_scores
from ..pipeline.report.tables import scores_csv, scores_latex, scores_markdown
from .command import run_stage


def report(results: Path, tables: Path, out: Path, record: Path) -> None:
    params = read_params()
    scores = read_scores(params, results, tables)
    texts = {
        "scores.md": scores_markdown(scores, results),
        "scores.csv": scores_csv(scores),
        "scores.tex": scores_latex(scores),
        "report.html": report_page(scores, results, tables),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (out / name).unlink(missing_ok=True)  # it may be a hard link into DVC's cache
        (out / name).write_text(text, encoding="utf-8")
    write_json(record, make_record(scores, params, results))
    print(texts["scores.md"])


if __name__ == "__main__":
    run_stage(report)
