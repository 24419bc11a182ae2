"""What DVC can't see for itself: the code that each stage runs, and the content of the files that settings name.

Each stage depends on small files of hashes. They change exactly when something that decides its result does.
"""

from pathlib import Path
from typing import Any

from ..config.cache_keys import code_hash
from ..config.locations import ROOT
from ..config.settings import Entry
from ..io.files import write_json
from ..io.hashing import hash_path
from ..training.cache_key import training_key
from ..training.settings import ModelSettings
from .validation import Experiment


def write_fingerprints(experiment: Experiment, out: Path) -> None:
    entries: dict[str, Entry] = {
        "prepare": experiment.dataset,
        "extract": experiment.features,
        "embed": experiment.words,
    }
    for stage, settings in entries.items():
        write_json(out / f"{stage}.json", entry_fingerprint(stage, settings))
    for key, model in experiment.models.items():
        write_json(out / "train" / f"{key}.json", training_key(model))
        write_json(out / "evaluate" / f"{key}.json", evaluation_fingerprint(model))
    tasks = {
        key: {"code": code_hash((model.task_source, "Task")), "settings": model.for_task()}
        for key, model in experiment.models.items()
    }
    write_json(out / "check_data.json", {"code": code_hash(("stages/check_data.py", "check_data")), "tasks": tasks})
    # The report is all wording, so any edit to its files counts.
    wording = hash_path(ROOT / "pipeline/report")
    wording = {name: each for name, each in wording.items() if "__pycache__" not in name}
    write_json(out / "report.json", {"code": code_hash(("stages/report.py", "report")), "files": wording})


def entry_fingerprint(stage: str, settings: Entry) -> dict[str, Any]:
    """For `prepare`, `extract` or `embed`, with the entry of params.yaml that it runs."""
    code = code_hash((f"stages/{stage}.py", stage), *((source, "Settings") for source in settings.sources))
    return {"code": code, "settings": settings.model_dump()}


def evaluation_fingerprint(model: ModelSettings) -> dict[str, Any]:
    code = code_hash(("stages/evaluate.py", "evaluate"), model.model_code, (model.task_source, "Task"))
    return {"code": code, "settings": model.for_prediction()}
