"""What DVC can't see for itself: the code that each stage imports, and the local weights that it loads.

Each stage depends on one small file of hashes. It changes exactly when one of those does, with no list to keep by hand.
"""

from pathlib import Path

from lat.pipeline.experiment import Experiment
from lat.pipeline.files import hash_file, list_files, write_json
from lat.pipeline.settings import Entry
from lat.pipeline.sources import fingerprint


def write_fingerprints(experiment: Experiment, out: Path, watched: Path) -> None:
    entries: dict[str, Entry] = {
        "prepare": experiment.dataset,
        "extract": experiment.features,
        "embed": experiment.words,
    }
    local = {stage: _local_files(settings) for stage, settings in entries.items()}
    for stage, settings in entries.items():
        weights = [hash_file(path) for path in local[stage]]
        write_json(
            out / f"{stage}.json", {"code": fingerprint(f"stages/{stage}.py", settings.source), "weights": weights}
        )
    for stage in ("fetch", "report"):
        write_json(out / f"{stage}.json", {"code": fingerprint(f"stages/{stage}.py")})
    for key, model in experiment.models.items():
        for stage in ("train", "evaluate"):
            code = fingerprint(f"stages/{stage}.py", model.source, model.task_source)
            write_json(out / stage / f"{key}.json", {"code": code})
    _watch([path for paths in local.values() for path in paths], watched)


def _local_files(settings: Entry) -> list[Path]:
    files = []
    for path in (Path(name).expanduser() for name in settings.local_weights()):
        if path.is_dir():
            files += [path / name for name in list_files(path)]
        elif path.is_file():
            files.append(path)
    return files


def _watch(files: list[Path], folder: Path) -> None:
    """A dependency can't be conditional, so the check stage depends on a folder of links to whatever is local."""
    folder.mkdir(parents=True, exist_ok=True)
    for link in folder.iterdir():
        if link.is_symlink():
            link.unlink()
    for number, file in enumerate(files):
        (folder / f"{number}-{file.name}").symlink_to(file.resolve())
