"""What `lat init --data` makes of a folder: its entry in `datasets`, and the models that it can train."""

import re
import tempfile
from pathlib import Path
from typing import Any

from ..config.locations import TEMPLATE
from ..config.params import PARAMS, parse_entry, read_params
from ..config.project import OwnData
from ..datasets.base import check_tables
from ..datasets.summary import describe_tables
from ..datasets.vqa_folder import has_official_names
from ..io.files import list_files
from ..runtime.console import say
from ..runtime.errors import LatError
from ..store.tables import Tables

VQA_FOLDER, SHEET_FOLDER = "pipeline/datasets/vqa_folder.py", "pipeline/datasets/sheet_folder.py"

COUNTER, ANSWERER, CAPTIONER = "count_open", "vqa_open", "caption_open"
# For each model: the table that it reads, and the column with its splits.
SPLIT_COLUMNS = {
    COUNTER: ("questions", "count_split"),
    ANSWERER: ("questions", "split"),
    CAPTIONER: ("captions", "split"),
}
# The counter's detector takes several times as long as the others' encoder, which a few questions don't repay.
MIN_COUNTING_SHARE = 0.25


def choose_source(files: list[str]) -> str:
    """The reader for a folder with these files."""
    return VQA_FOLDER if has_official_names(files) else SHEET_FOLDER


def inspect_folder(data: Path, project: Path, changes: dict[str, Any] | None = None) -> OwnData:
    """`changes` are settings for the data set's entry."""
    data = data.expanduser().resolve()  # absolute, because a queued experiment runs in another folder
    if project.resolve().is_relative_to(data):
        raise LatError(f"{project} is inside the data folder {data}. Put the project beside it.")
    if "${" in str(data):
        raise LatError(f"DVC would read the ${{...}} in {data} as a setting. Rename the folder.")
    files = list_files(data)
    values = {"source": choose_source(files), "path": str(data)} | (changes or {})
    settings = parse_entry("datasets", "new", values)
    if values["source"] == VQA_FOLDER:
        layout = settings.locate(files)
        has_data = {
            COUNTER: layout.counting_ids,
            ANSWERER: layout.vqa,
            CAPTIONER: layout.karpathy or layout.coco_captions,
        }
        return _with_features(values, [model for model, found in has_data.items() if found])

    try:
        tables = settings.read(settings.file_hashes(), project)
    except LatError as error:
        if not re.search(r"`\w+: ", str(error)):
            raise
        # The message names a setting, and there is no params.yaml yet to put it in.
        raise LatError(f"{error}\n`lat init` takes the setting `name: value` as -S 'name=value'.") from None
    check_tables(tables)
    say(describe_tables(tables))
    models = [
        model
        for model, (table, column) in SPLIT_COLUMNS.items()
        if {row.get(column) for row in getattr(tables, table)} >= {"train", "val"}
    ]
    counting = sum(bool(row.get("count_split")) for row in tables.questions)
    if COUNTER in models and ANSWERER in models and counting < MIN_COUNTING_SHARE * len(tables.questions):
        say(f"Few questions ask for a count. To train {COUNTER} too, select owl_siglip as features and as words.")
        models.remove(COUNTER)
    if not models:
        raise LatError(f"{data} needs examples in both train and val, and so at least two images.")
    # If none can be trained as it is, all stay selected, so that the user can change their settings.
    return _with_features(values, _trainable(models, tables) or models)


def _with_features(values: dict[str, Any], models: list[str]) -> OwnData:
    """Adds the features and the words that these models need. Each such pair shares its name."""
    name = "siglip" if COUNTER not in models else "owl" if models == [COUNTER] else "owl_siglip"
    say(f"Selected {', '.join(models)}, with {name} as features and as words.")
    return OwnData(values, models, features=name, words=name)


def _trainable(models: list[str], tables: Tables) -> list[str]:
    from ..training.settings import read_model
    from .data_check import check_model_on_data  # these import torch, which other folders need not wait for

    params, trainable = read_params(TEMPLATE / PARAMS), []
    with tempfile.TemporaryDirectory() as scratch:
        tables.write(Path(scratch))
        for key in models:
            try:
                check_model_on_data(key, read_model(params, key), Path(scratch))
                trainable.append(key)
            except LatError as error:
                say(f"This model can't be trained as it is. {error}")
    return trainable
