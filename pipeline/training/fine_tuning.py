"""Starting from a checkpoint. The new data's words and outputs come after its own, which keep their weights."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized

from ..runtime.console import say
from ..runtime.errors import LatError
from .checkpoint import Checkpoint, load_checkpoint
from .finding import find_checkpoint
from .loader import Loader
from .network import build_network
from .settings import ModelSettings


def load_start(settings: ModelSettings) -> Checkpoint | None:
    """The checkpoint that the entry's `start` names."""
    return load_checkpoint(find_checkpoint(settings.start)) if settings.start else None


def check_same_network(settings: ModelSettings, start: Checkpoint) -> None:
    """Refuses an entry whose network, with the checkpoint's own vocabularies, can't take its weights."""
    task = settings.make_task()
    problem = f"This model continues {start.path}, so it must have the same"
    if settings.source != start.settings.source or task.rows_from != start.settings.make_task().rows_from:
        raise LatError(f"{problem} source and task: {start.settings.source} and {start.settings.task}.")
    task.outputs = start.outputs
    words = start.vectors["Q"], start.vocabulary, start.config["words"]
    if _shapes(build_network(settings, task, start.config["widths"][0], *words)) != _shapes(start.model):
        ours, theirs = settings.for_network(), start.settings.for_network()
        differing = [f"{name}: {value}" for name, value in theirs.items() if value != ours[name]]
        raise LatError(f"{problem} sizes and `lat`. That has {', '.join(differing) or 'another task'}.")


def extend_vocabularies(loader: Loader, start: Checkpoint) -> None:
    """Gives `loader` the checkpoint's words and outputs, followed by those that only its own data has."""
    start.attach(loader)
    known, task = set(start.vocabulary), loader.task
    new_rows = [row for row, word in enumerate(loader.words.vocabulary) if word not in known]
    new_outputs = task.new_outputs(start.outputs, loader.examples)
    vectors = {"Q": torch.cat([start.vectors["Q"], torch.from_numpy(loader.words.tables["Q"][new_rows])])}
    if "answers" in start.vectors:
        vectors["answers"] = torch.cat([start.vectors["answers"], loader.answer_vectors(new_outputs)])
    loader.adopt([*start.vocabulary, *(loader.words.vocabulary[row] for row in new_rows)], vectors)
    task.outputs = [*start.outputs, *new_outputs]


@torch.no_grad()
def copy_weights(start: Checkpoint, model: nn.Module, loader: Loader) -> None:
    """`model` has more rows for the new words and outputs. Outside linear layers, those keep their initial values."""
    new_words = len(loader.batcher.vocabulary) - len(start.vocabulary)
    new_outputs = len(loader.task.outputs) - len(start.outputs)
    state = model.state_dict()
    for name, saved in start.model.state_dict().items():
        growth = {now - before for now, before in zip(state[name].shape, saved.shape, strict=True)}
        if not growth <= {0, new_words, new_outputs}:
            raise LatError(f"{start.path} can't be extended, because {name} has not one row for each word or answer.")
        state[name][tuple(map(slice, saved.shape))] = saved
    for name, layer in model.named_modules():
        saved_layer = start.model.get_submodule(name)
        if isinstance(layer, nn.Linear) and isinstance(saved_layer, nn.Linear):
            _add_mean_rows(layer, saved_layer)
    outputs = "answers" if loader.task.has_question else "words to write"
    added = f"{new_words:,} new words" + (f" and {new_outputs:,} new {outputs}" if start.outputs else "")
    say(f"Starting from {start.path}, with {added}.")


def _add_mean_rows(layer: nn.Linear, saved: nn.Linear) -> None:
    """A new output starts as the mean of the old ones, so at first the model gives the answers that it gave."""
    added = layer.out_features - saved.out_features
    if not added or layer.in_features != saved.in_features:
        return

    def extended(values: Tensor) -> Tensor:
        return torch.cat([values, values.mean(0).expand(added, *values.shape[1:])])

    if is_parametrized(layer, "weight"):
        layer.weight = extended(saved.weight)  # this sets weight norm's gain, which the new rows would change
    else:
        layer.weight.copy_(extended(saved.weight))
    if layer.bias is not None:
        layer.bias.copy_(extended(saved.bias))


def _shapes(model: nn.Module) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in model.state_dict().items()}
