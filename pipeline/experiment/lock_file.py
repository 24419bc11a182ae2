"""Two repairs to what `dvc exp run` does before the first stage runs. Both go through dvc.lock.

It warns about every cached output that dvc.lock does not list yet, so a new project's lock lists them as empty.
And it deletes the outputs of the models that are no longer selected, so the first stages put those back.
"""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from ..config.dvc_files import read_stages, write_lock
from ..config.params import PARAMS, read_params
from ..config.selection import SEEDS_FOLDER, SELF_CRITICAL
from ..io.files import link_or_copy, read_json
from ..io.staging import staged
from ..runtime.console import say

LOCK = Path("dvc.lock")
NOT_RUN = "not run yet"  # in place of a command, so that DVC runs the stage
EMPTY_FOLDER, EMPTY_FILE = "d751713988987e9331980363e24189ce.dir", "d41d8cd98f00b204e9800998ecf8427e"
# The cached outputs of dvc.yaml.
OUTPUTS = {
    "prepare": ["data/tables"],
    "check_data": ["data/checked.txt"],
    "extract": ["data/regions.zarr"],
    "embed": ["data/words.zarr"],
    "report": ["report"],
}


def model_outputs(model: str) -> dict[str, list[str]]:
    """The cached outputs of a model's stages. The training stage is the first."""
    key = model.removesuffix(SELF_CRITICAL)
    train, ending = ("train", "") if key == model else ("self_critical", "_self_critical")
    return {
        f"{train}@{key}": [f"results/{model}/checkpoint", f"results/{model}/curves/plots/metrics"],
        f"evaluate{ending}@{key}": [f"results/{model}/predictions"],
        f"seeds{ending}@{key}": [f"results/{model}/{SEEDS_FOLDER}"],
    }


def write_first_lock(project: Path) -> None:
    """It lists every model, because the first run may select any of them."""
    outputs = dict(OUTPUTS)
    for model in read_params(project / PARAMS)["models"]:
        outputs |= model_outputs(model)
    stages: dict[str, Any] = {
        stage: {"cmd": NOT_RUN, "outs": [{"path": path, "hash": "md5", "md5": EMPTY_FOLDER} for path in paths]}
        for stage, paths in outputs.items()
    }
    stages["check_data"]["outs"][0]["md5"] = EMPTY_FILE
    write_lock(project / LOCK, stages)


def drop_unselected_placeholders(selected: list[str]) -> None:
    """DVC rewrites the lock after every stage, which is slow while it lists every model."""
    stages = read_stages(LOCK)
    needed = {*OUTPUTS, *(stage for model in selected for stage in model_outputs(model))}
    kept = {name: stage for name, stage in stages.items() if stage.get("cmd") != NOT_RUN or name in needed}
    if len(kept) < len(stages):
        write_lock(LOCK, kept)


def restore_deleted_results() -> None:
    """DVC deletes a model's outputs, but leaves its folder. A folder that the user has removed stays removed."""
    stages = read_stages(LOCK)
    for folder in sorted(filter(Path.is_dir, Path("results").glob("*"))):
        training, *later = (stages.get(name, {}) for name in model_outputs(folder.name))
        if training.get("cmd", NOT_RUN) == NOT_RUN:
            continue
        outputs = list(training["outs"])
        checkpoint = next(each["md5"] for each in outputs if each["path"].endswith("/checkpoint"))
        for stage in later:
            if any(each["md5"] == checkpoint for each in stage.get("deps", [])):  # or else it ran on an earlier one
                outputs += stage["outs"]
        missing = [each for each in outputs if not Path(each["path"]).exists()]
        if restored := [each["path"] for each in missing if _restore(Path(each["path"]), each["md5"])]:
            say(f"Put back from DVC's cache: {', '.join(restored)}.")


def _restore(path: Path, content_hash: str) -> bool:
    """Brings an output back from DVC's cache, unless the cache has lost it."""
    cached = _cached_file(content_hash)
    if not cached.is_file():
        return False
    if not content_hash.endswith(".dir"):
        shutil.copyfile(cached, path)
        return True
    files = {each["relpath"]: _cached_file(each["md5"]) for each in read_json(cached)}
    if not all(map(Path.is_file, files.values())):
        return False
    with staged(path) as folder:
        folder.mkdir()
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(str(source), str(folder / name))
    return True


def _cached_file(file_hash: str) -> Path:
    return _dvc_cache() / "files/md5" / file_hash[:2] / file_hash[2:]


@cache
def _dvc_cache() -> Path:
    done = subprocess.run([sys.executable, "-m", "dvc", "cache", "dir"], capture_output=True, text=True, check=True)
    return Path(done.stdout.strip())
