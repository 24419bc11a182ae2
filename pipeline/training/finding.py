"""Finding a checkpoint, on this machine or on the Hugging Face Hub."""

import re
from pathlib import Path

from ..config.locations import checkpoint_folder
from ..io.hub import download
from .checkpoint import CONFIG, PROBE, TRAINED_ON, VECTORS, VOCABULARY, WEIGHTS

HUB_NAME = re.compile(r"(?P<owner>\w[\w.-]*)/\w[\w.-]*(@.+)?")


def find_checkpoint(name: str | Path) -> Path:
    """`name` is a checkpoint, the results folder that holds one, `owner/model` or `owner/model@revision`."""
    hub_name = HUB_NAME.fullmatch(str(name))
    # A mistyped `results/model` has the form of a Hub name too, and must not fetch a stranger's model.
    if hub_name and not Path(hub_name["owner"]).exists() and hub_name["owner"] != "results":
        return download(str(name), [CONFIG, WEIGHTS, VECTORS, VOCABULARY, TRAINED_ON, PROBE], "Check the name.")
    return checkpoint_folder(Path(name))
