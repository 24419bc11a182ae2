"""Validating the whole of params.yaml, before any long work."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from lat.pipeline.cluster import ClusterSettings
from lat.pipeline.datasets.base import DatasetSettings
from lat.pipeline.errors import LatError
from lat.pipeline.params import FOLDERS, entry, parse_entry
from lat.pipeline.settings import Entry, Strict
from lat.pipeline.training.settings import ModelSettings, parse_model
from lat.pipeline.words.base import WordSettings

Section = dict[str, dict[str, Any]]
SELECTORS = {"dataset": "datasets", "features": "detectors", "words": "embeddings"}


class Params(Strict):
    dataset: str
    features: str
    words: str
    train: Annotated[list[str], Field(min_length=1)]
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    datasets: Section
    detectors: Section
    embeddings: Section
    models: Section
    cluster: dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """The selected entries."""

    dataset: DatasetSettings
    features: Entry
    words: WordSettings
    models: dict[str, ModelSettings]


def check_params(params: dict[str, Any]) -> Experiment:
    """Checks every entry, selected or not, so that a typo does not wait for the day it is used."""
    Params.parse(params, "")
    ClusterSettings.parse(params["cluster"], "cluster")
    for section in (*FOLDERS, "models"):
        for key in params[section]:
            # Keys become paths and words of shell commands.
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", key):
                raise LatError(f"The key {key!r} of `{section}` may hold only letters, digits, _ and -.")
    for setting, section in SELECTORS.items():
        entry(params, section, params[setting], setting)
    for key in params["train"]:
        entry(params, "models", key, "An item of train")

    parsed = {name: {key: parse_entry(name, key, values) for key, values in params[name].items()} for name in FOLDERS}
    models = {key: parse_model(key, values) for key, values in params["models"].items()}
    for key in params["train"]:
        try:
            models[key].make_model(8, 8)
        except (ValueError, RuntimeError) as error:
            raise LatError(f"models.{key}: {error}.") from None
    selected = {setting: parsed[section][params[setting]] for setting, section in SELECTORS.items()}
    for setting, settings in selected.items():
        try:
            settings.require()
        except LatError as error:
            raise LatError(f"{setting} is {params[setting]}. {error}") from None
    if not Path(path := selected["dataset"].path).exists():
        raise LatError(f"datasets.{params['dataset']}.path is {path}, which does not exist.")
    return Experiment(**selected, models={key: models[key] for key in params["train"]})
