"""Validating the whole of params.yaml, before any long work."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field

from ..config.params import FOLDERS, entry, parse_entry
from ..config.selection import SELECTORS, SELF_CRITICAL, selected_models
from ..config.settings import ClusterSettings, Entry, Strict, TableSettings
from ..datasets.base import DatasetSettings
from ..runtime.errors import LatError
from ..training.settings import ModelSettings, read_model
from ..words.base import WordSettings
from .shared_space import check_shared_space

Section = dict[str, dict[str, Any]]


class Params(Strict):
    dataset: str
    features: str
    words: str
    train: Annotated[list[str], Field(min_length=1)]
    self_critical: list[str]
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    datasets: Section
    detectors: Section
    embeddings: Section
    models: Section
    tables: dict[str, Any]
    cluster: dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """The selected entries."""

    dataset: DatasetSettings
    features: Entry
    words: WordSettings
    models: dict[str, ModelSettings]


def check_params(params: dict[str, Any]) -> Experiment:
    """Checks every entry, selected or not, so that a typo is found now and not when the entry is first used."""
    Params.parse(params, "")
    ClusterSettings.parse(params["cluster"], "cluster")
    TableSettings.parse(params["tables"], "tables")
    for section in (*FOLDERS, "models"):
        for key in params[section]:
            # Keys are used in paths and in shell commands.
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", key):
                raise LatError(f"The key {key!r} of `{section}` may hold only letters, digits, _ and -.")
    for setting, section in SELECTORS.items():
        entry(params, section, params[setting], setting)
    for key in params["train"]:
        entry(params, "models", key, "An item of train")

    parsed = {name: {key: parse_entry(name, key, entry(params, name, key)) for key in params[name]} for name in FOLDERS}
    trained = _trained_models(params)
    selected = {setting: parsed[section][params[setting]] for setting, section in SELECTORS.items()}
    for setting, settings in selected.items():
        try:
            settings.require()
        except LatError as error:
            raise LatError(f"{setting} is {params[setting]}. {error}") from None
    for key, model in trained.items():
        check_shared_space(key, model, selected["features"], selected["words"])
    if not Path(path := selected["dataset"].path).exists():
        raise LatError(f"datasets.{params['dataset']}.path is {path}, which does not exist.")
    return Experiment(**selected, models=trained)


def _trained_models(params: dict[str, Any]) -> dict[str, ModelSettings]:
    """The models of `train`, then the self-critical ones. Each is built once, to find sizes that do not fit."""
    models = {key: read_model(params, key) for key in params["models"]}
    for key in params["self_critical"]:
        if key not in params["train"]:
            raise LatError(f"self_critical continues {key}, so add that to `train`.")
        if key + SELF_CRITICAL not in models:
            raise LatError(f"self_critical needs an entry models.{key}{SELF_CRITICAL}, with `task: self_critical`.")
    trained = {key: models[key] for key in selected_models(params)}
    for key, settings in trained.items():
        task = settings.make_task()
        if task.continues and key in params["train"]:
            start = key.removesuffix(SELF_CRITICAL)
            raise LatError(f"{key} continues another model. Put {start} in both `train` and `self_critical` instead.")
        task.outputs = ["some", "made", "up"]
        try:
            with torch.device("meta"):  # allocates nothing
                settings.make_model(8, 8, task.sizes(8))
        except (ValueError, RuntimeError, TypeError) as error:
            raise LatError(f"models.{key}: {error}.") from None
        except LatError as error:
            raise LatError(f"models.{key}: {error}") from None
    return trained
