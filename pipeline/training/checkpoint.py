"""A checkpoint: a folder with the weights, the vocabularies with their vectors, and where the features came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..io.files import hash_files, read_json, staged, write_json
from ..runtime.errors import LatError
from ..store.base import Store
from .loader import Loader
from .network import build_network
from .settings import ModelSettings, parse_model

FORMAT_VERSION = 1
CONFIG, WEIGHTS, VECTORS, VOCABULARY = "config.json", "model.safetensors", "vectors.safetensors", "vocabulary.json"
TRAINED_ON = "trained_on.safetensors"  # a checkpoint may lack it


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
        """Refuses `regions` or `words` that were made another way than those it was trained on."""
        now, then = (each | each["settings"] for each in (store.provenance, self.config[kind]))
        for key in ("weights_sha256", "classes", *now["settings"]):
            if now[key] != then.get(key):
                raise LatError(f"{self.path} was trained on other {kind} than {store.path}: {key} differs.")

    def attach(self, loader: Loader) -> None:
        """Has `loader` use its vocabularies."""
        self.check_store("regions", loader.regions)
        self.check_store("words", loader.words)
        loader.adopt(self.vocabulary, self.vectors["Q"])
        loader.task.outputs = self.outputs


def save_checkpoint(
    path: Path,
    model: nn.Module,
    settings: ModelSettings,
    loader: Loader,
    training: dict[str, Any],
    trained_on: dict[str, Tensor],
) -> None:
    words = loader.words
    with staged(path) as folder:
        outputs = {"outputs": loader.task.outputs} if loader.task.outputs else {}
        write_json(folder / VOCABULARY, {"words": loader.batcher.vocabulary, "classes": words.classes} | outputs)
        # Cloned, because cuDNN keeps an LSTM's weights as views of one buffer, which safetensors refuses.
        save_file({name: tensor.cpu().clone() for name, tensor in model.state_dict().items()}, folder / WEIGHTS)
        save_file(loader.batcher.trained_vectors, folder / VECTORS)
        save_file(trained_on, folder / TRAINED_ON)
        config = {
            "format": "lat-checkpoint",
            "format_version": FORMAT_VERSION,
            "model": settings.model_dump(),
            "widths": loader.widths,
            "training": training,
            "regions": loader.regions.provenance,
            "words": words.provenance,
            "files": hash_files(folder, [WEIGHTS, VECTORS, VOCABULARY, TRAINED_ON]),
        }
        write_json(folder / CONFIG, config)


def load_checkpoint(path: Path) -> Checkpoint:
    config = read_json(path / CONFIG) if (path / CONFIG).is_file() else None
    if not isinstance(config, dict) or config.get("format") != "lat-checkpoint":
        raise LatError(f"{path} is not a LAT checkpoint.")
    if config.get("format_version") != FORMAT_VERSION:
        raise LatError(f"{path} has format version {config.get('format_version')}. Upgrade LAT to read it.")
    recorded = TRAINED_ON in config.get("files", {})
    files = [WEIGHTS, VECTORS, VOCABULARY] + [TRAINED_ON] * recorded
    whole = config.keys() >= {"files", "model", "widths", "regions", "words"} and all(
        (path / name).is_file() for name in files
    )
    if not whole or hash_files(path, files) != config["files"]:
        raise LatError(f"The checkpoint {path} is damaged. Restore it with `dvc checkout`, or train again.")
    settings = parse_model(path.parent.name, config["model"])
    names, vectors, task = read_json(path / VOCABULARY), load_file(path / VECTORS), settings.make_task()
    task.outputs = names.get("outputs", [])
    model = build_network(settings, task, config["widths"][0], vectors["Q"], names["words"], config["words"])
    try:
        model.load_state_dict(load_file(path / WEIGHTS))
    except (RuntimeError, SafetensorError) as error:
        raise LatError(f"{path} does not fit {settings.source} as it is now: {error}") from None
    trained_on = load_file(path / TRAINED_ON) if recorded else {}
    return Checkpoint(path, model.eval(), settings, config, names["words"], vectors, task.outputs, trained_on)
