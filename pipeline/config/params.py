"""Reading params.yaml and its entries."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ..io.files import read_yaml
from ..runtime.errors import LatError
from .locations import TEMPLATE, is_project
from .sources import load_source

PARAMS = Path("params.yaml")
FOLDERS = {"datasets": "pipeline/datasets", "detectors": "pipeline/detectors", "embeddings": "pipeline/words"}
PARTS = "parts"  # this setting lists other entries of the same section


def read_params(path: Path = PARAMS) -> dict[str, Any]:
    params = read_yaml(path)
    if not isinstance(params, dict):
        raise LatError(f"{path} holds no settings.")
    return params


def entry(params: dict[str, Any], section: str, key: str, setting: str = "The key") -> dict[str, Any]:
    """The values under `section.key`. An error names `setting`, which is where the key came from."""
    entries = params.get(section) or {}
    if key not in entries:
        raise LatError(f"{setting} is {key!r}, which is not in `{section}`. Valid choices: {', '.join(entries)}.")
    values = entries[key]
    if section in FOLDERS and isinstance(values, dict) and PARTS in values:
        return values | {PARTS: _parts(entries, values[PARTS], f"{section}.{key}.{PARTS}")}
    return values


def model_entry(params: dict[str, Any], key: str) -> dict[str, Any]:
    """An entry with `like` takes the settings that it does not give from that other entry."""
    values, chain = dict(entry(params, "models", key)), [key]
    while (other := values.pop("like", None)) is not None:
        if other in chain:
            raise LatError(f"models.{key} is like itself: {', '.join([*chain, other])}.")
        values = entry(params, "models", str(other), f"models.{chain[-1]}.like") | values
        chain.append(other)
    return values


def _parts(entries: dict[str, Any], keys: object, where: str) -> list[dict[str, Any]]:
    """Copies of the entries that `keys` name, so that a store or a checkpoint holds all that made it."""
    choices = [key for key, values in entries.items() if PARTS not in values]
    if not isinstance(keys, list) or any(key not in choices for key in keys):
        raise LatError(f"{where} is {keys!r}. It must be a list of these: {', '.join(choices)}.")
    return [entries[key] for key in keys]


def parse_entry(section: str, key: str, values: dict[str, Any]) -> Any:
    """The validated `Settings` of the file that a data set, detector or embedding names."""
    where = f"{section}.{key}"
    module = load_source(values.get("source"), FOLDERS[section], "Settings", f"{where}.source")
    return module.Settings.parse(values, where)


def read_entry(section: str, key: str) -> Any:
    return parse_entry(section, key, entry(read_params(), section, key))


def nearest_params() -> dict[str, Any]:
    """The current folder's settings if it is a LAT project, or else the defaults."""
    return read_params(PARAMS if is_project(Path()) else TEMPLATE / PARAMS)


def parse_changes(changes: list[str]) -> dict[str, Any]:
    """Values from `name=value` options, typed as in params.yaml."""
    values = {}
    for change in changes:
        name, _, value = change.partition("=")
        try:
            values[name] = YAML(typ="safe").load(value)
        except YAMLError:
            raise LatError(f"{change!r} is not name=value with a YAML value.") from None
        if not value:
            raise LatError(f"{change!r} has no value. Write name=value.")
    return values
