"""What DVC can't see for itself: the code that each stage imports, and the local weights that it loads.

Each stage depends on one small file of hashes. It changes exactly when one of those does, with no list to keep by hand.
"""

from pathlib import Path

from ..config.settings import Entry
from ..config.sources import fingerprint
from ..io.files import hash_json, hash_remembered, list_files, write_json
from .validation import Experiment


def write_fingerprints(experiment: Experiment, out: Path) -> None:
    entries: dict[str, Entry] = {
        "prepare": experiment.dataset,
        "extract": experiment.features,
        "embed": experiment.words,
    }
    for stage, settings in entries.items():
        write_json(out / f"{stage}.json", entry_fingerprint(stage, settings))
    for stage in ("fetch", "report"):
        write_json(out / f"{stage}.json", {"code": fingerprint(f"stages/{stage}.py")})
    for key, model in experiment.models.items():
        for stage in ("train", "evaluate"):
            code = fingerprint(f"stages/{stage}.py", model.source, model.task_source)
            # DVC watches the entry, but not those that it is `like`.
            write_json(out / stage / f"{key}.json", {"code": code, "settings": model.model_dump()})


def entry_fingerprint(stage: str, settings: Entry) -> dict[str, object]:
    weights = hash_json(hash_remembered(_local_files(settings)))
    return {"code": fingerprint(f"stages/{stage}.py", settings.source), "weights": weights}


def _local_files(settings: Entry) -> list[Path]:
    """The files that the entry's settings name. A data set's have a stage of their own."""
    values = settings.model_dump(exclude={"source", "path"}).values()
    names = [name for value in values for name in (value if isinstance(value, list) else [value])]
    files = []
    for path in (Path(name).expanduser() for name in names if isinstance(name, str) and name):
        if path.is_dir():
            files += [path / name for name in list_files(path)]
        elif path.is_file():
            files.append(path)
    return files
