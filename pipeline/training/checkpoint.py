"""A checkpoint: a folder with the weights, the vocabularies with their vectors, and where the features came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from ...models.layers.learned_words import LearnedWords
from ..config.cache_keys import code_hash
from ..config.git import revision
from ..config.locations import ROOT, find_project
from ..config.named_files import without_file_settings
from ..io.files import read_json, write_json
from ..io.hashing import hash_files
from ..io.staging import staged
from ..runtime.errors import LatError
from ..store.base import Store
from .batches import Batcher
from .loader import Loader
from .network import build_network
from .probe import is_same_output, probe_region_counts, run_probe
from .settings import ModelSettings, parse_model

FORMAT_VERSION = 2
READABLE_VERSIONS = (1, 2)
CONFIG, WEIGHTS, VECTORS, VOCABULARY = "config.json", "model.safetensors", "vectors.safetensors", "vocabulary.json"
TRAINED_ON, PROBE = "trained_on.safetensors", "probe.safetensors"  # version 1 has no probe, and may lack the first


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    model: nn.Module
    settings: ModelSettings
    config: dict[str, Any]
    vocabulary: list[str]
    vectors: dict[str, Tensor]
    outputs: list[str]
    trained_on: dict[str, Tensor]

    def check_store(self, kind: str, store: Store) -> None:
        """Refuses a `regions` or `words` store that was made differently from the one that it was trained on."""
        now, then = (each | each["settings"] for each in (store.provenance, self.config[kind]))
        # Weights are compared by their hashes, wherever they lie. Imported files have none, so their paths count.
        compared = [*without_file_settings(now["settings"]), *now["settings"].keys() & {"files"}]
        for key in ("weights_sha256", "classes", *compared):
            if now[key] != then.get(key):
                raise LatError(f"{self.path} was trained on other {kind} than {store.path}: {key} differs.")

    def attach(self, loader: Loader) -> None:
        """Makes `loader` use this checkpoint's vocabularies."""
        self.check_store("regions", loader.regions)
        self.check_store("words", loader.words)
        loader.adopt(self.vocabulary, {name: self.vectors[name] for name in self.vectors.keys() & {"Q", "answers"}})
        loader.task.outputs = self.outputs


def save_checkpoint(
    path: Path,
    model: nn.Module,
    settings: ModelSettings,
    loader: Loader,
    training: dict[str, Any],
    trained_on: dict[str, Tensor],
) -> None:
    """`training` holds facts about the run, such as its seed and the epoch that was kept."""
    counts = probe_region_counts(loader.regions)
    tensors = {
        # Cloned, because cuDNN keeps an LSTM's weights as views of one buffer, which safetensors refuses.
        WEIGHTS: {name: tensor.cpu().clone() for name, tensor in model.state_dict().items()},
        VECTORS: loader.batcher.trained_vectors,
        TRAINED_ON: trained_on,
        PROBE: {
            "region_counts": torch.tensor(counts),
            "output": run_probe(model, loader.task, loader.batcher, loader.widths[0], counts),
        },
    }
    outputs = {"outputs": loader.task.outputs} if loader.task.outputs else {}
    with staged(path) as folder:
        write_json(folder / VOCABULARY, {"words": loader.batcher.vocabulary, "classes": loader.words.classes} | outputs)
        for name, contents in tensors.items():
            (folder / name).write_bytes(save(contents))  # safetensors' own writer hides a full disk in another error
        config = {
            "format": "lat-checkpoint",
            "format_version": FORMAT_VERSION,
            "model": settings.model_dump(),
            "code_sha256": _model_code_hash(settings),
            "widths": loader.widths,
            "training": training | {"commit": revision(), "inputs": loader.digests},
            "regions": loader.regions.provenance,
            "words": loader.words.provenance,
            "files": hash_files(folder, [VOCABULARY, *tensors]),
        }
        write_json(folder / CONFIG, config)


def load_checkpoint(path: Path, prediction_settings: dict[str, Any] | None = None) -> Checkpoint:
    """`prediction_settings`, such as `beam`, replace those that it was saved with."""
    config = _read_config(path)
    try:
        settings = parse_model(path.parent.name, config["model"] | (prediction_settings or {}))
    except LatError as error:
        raise _other_code(path, f"its settings do not fit this copy of LAT. {error}") from None
    names, vectors, task = read_json(path / VOCABULARY), load_file(path / VECTORS), settings.make_task()
    task.outputs = names.get("outputs", [])
    model = build_network(settings, task, config["widths"][0], vectors["Q"], names["words"], config["words"])
    if config["format_version"] == 1 and isinstance(model, LearnedWords):
        model.replaces_classes = False
    try:
        model.load_state_dict(load_file(path / WEIGHTS))
    except (RuntimeError, SafetensorError) as error:
        raise _other_code(path, f"its weights do not fit {ROOT / settings.source}. {error}") from None

    if PROBE in config["files"] and config["code_sha256"] != _model_code_hash(settings):
        saved, batcher = load_file(path / PROBE), Batcher(names["words"], vectors, torch.device("cpu"))
        output = run_probe(model, task, batcher, config["widths"][0], saved["region_counts"].tolist())
        if not is_same_output(output, saved["output"]):
            raise _other_code(path, f"{ROOT / settings.source} computes something else from the same weights.")
    trained_on = load_file(path / TRAINED_ON) if TRAINED_ON in config["files"] else {}
    return Checkpoint(path, model.eval(), settings, config, names["words"], vectors, task.outputs, trained_on)


def _read_config(path: Path) -> dict[str, Any]:
    """Also checks every file against its hash."""
    config = read_json(path / CONFIG) if (path / CONFIG).is_file() else None
    if not isinstance(config, dict) or config.get("format") != "lat-checkpoint":
        raise LatError(f"{path} is not a LAT checkpoint.")
    if config.get("format_version") not in READABLE_VERSIONS:
        raise LatError(f"{path} has format version {config.get('format_version')}. Upgrade LAT to read it.")
    files = [WEIGHTS, VECTORS, VOCABULARY, *(name for name in (TRAINED_ON, PROBE) if name in config.get("files", {}))]
    has_keys = config.keys() >= {"files", "model", "widths", "regions", "words"}
    if not (has_keys and all((path / name).is_file() for name in files) and hash_files(path, files) == config["files"]):
        raise LatError(f"The checkpoint {path} is damaged. Restore it with `dvc checkout`, or train again.")
    return config


def _model_code_hash(settings: ModelSettings) -> str:
    inputs = ("pipeline/training/batches.py", "Batcher"), ("models/layers/learned_words.py", "LearnedWords")
    return code_hash(settings.model_code, *inputs)


def _other_code(path: Path, problem: str) -> LatError:
    project = find_project(path)
    if project == ROOT:
        advice = "Undo the edit, or train it again with `dvc repro`."
    else:
        where = f"in {project}" if project else "in the project that trained it"
        advice = f"Run `lat` or Python {where}, which has that code."
    return LatError(f"{path} was trained with other code: {problem}\n{advice}")
