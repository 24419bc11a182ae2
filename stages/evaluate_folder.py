"""What `lat evaluate` prints and keeps."""

import json
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..pipeline.config.params import parse_changes
from ..pipeline.evaluation.results import read_estimates, read_run
from ..pipeline.experiment.other_data import score_folder
from ..pipeline.io.staging import check_unused, staged
from ..pipeline.metrics.scores import remarks
from ..pipeline.predicting.predictor import Predictor
from ..pipeline.report.cells import score_text


def evaluate_folder(
    predictor: Predictor, data: Path, changes: list[str], whole: bool, out: Path | None, as_json: bool
) -> None:
    if out:
        check_unused(out)
    with tempfile.TemporaryDirectory() as scratch, staged(out) if out else nullcontext(Path(scratch, "out")) as results:
        metrics = score_folder(predictor, data, parse_changes(changes), whole, Path(scratch), results)
        print(json.dumps(metrics, indent=2) if as_json else _describe(metrics, results))
        if out:
            check_unused(out)  # again, since scoring may have taken long


def _describe(metrics: dict[str, dict[str, Any]], results: Path) -> str:
    lines, sizes = [], read_run(results)["examples"]
    for split, scores in metrics.items():
        lines.append(f"{split}: {sizes.get(split, 0):,} examples")
        lines += [f"  {name:18} {score_text(each)}" for name, each in read_estimates([results], split).items()]
        lines += [f"  {remark}" for remark in remarks(scores)]
    return "\n".join([*lines, "Brackets hold 95% intervals over the choice of images."])
