"""The one trainer. A task supplies the loss, the prediction and the score."""

import copy
import logging
from pathlib import Path

import numpy as np
import torch
from dvclive import Live
from torch import nn

from lat.pipeline.console import progress, say
from lat.pipeline.errors import LatError
from lat.pipeline.training.checkpoint import Checkpoint, save_checkpoint
from lat.pipeline.training.evaluation import predict
from lat.pipeline.training.loader import Loader, Split
from lat.pipeline.training.network import build_network
from lat.pipeline.training.overlap import marks
from lat.pipeline.training.recipe import Stepper, precision
from lat.pipeline.training.settings import ModelSettings


def train(settings: ModelSettings, loader: Loader, seed: int, out: Path, start: Checkpoint | None = None) -> nn.Module:
    """Writes `curves` and `checkpoint` under `out`. Test is never read.

    The epoch that is kept has the best val score, or is the last when val is trained on.
    """
    task = loader.task
    if start:
        start.attach(loader)
    else:
        task.outputs = task.choose_outputs(loader.examples)
    training, validation = loader.split("train"), loader.split("val")
    if not (training and validation):
        raise LatError(f"The data set needs {settings.task} examples in both train and val.")
    torch.manual_seed(seed)
    model = _first_weights(settings, loader, start).to(loader.device)
    facts = {"seed": seed, "generated": loader.generated}
    if not list(model.parameters()):
        (out / "curves/plots/metrics").mkdir(parents=True, exist_ok=True)
        save_checkpoint(out / "checkpoint", model, settings, loader, facts | {"epoch": 0, "examples": 0}, {})
        say(f"{settings.source} has nothing to train.")
        return model
    stepper, targets = Stepper(model, settings), task.targets(training.examples)
    val_name = "generated_val" if loader.generated else "val"
    best_merit, best_state, best_epoch = -np.inf, {}, 0

    logging.getLogger("dvclive").setLevel(logging.ERROR)  # it advises on DVC set-ups that the DAG has already made
    with (
        Live(str(out / "curves"), save_dvc_exp=False, dvcyaml=None) as live,
        progress("Training", settings.epochs * len(training)) as advance,
    ):
        for epoch in range(1, settings.epochs + 1):
            model.train()
            stepper.start_epoch(epoch)
            losses = []
            for picked, batch in loader.batches(training, settings.batch_size, np.random.default_rng([seed, epoch])):
                with precision(settings, loader.device):
                    loss = task.batch_loss(model, batch, targets[picked].to(loader.device), epoch)
                stepper.step(loss)
                losses.append(loss.detach())
                advance(len(picked))
            logged = {"train/loss": _mean_loss(torch.stack(losses), epoch)}

            scores, merit = ({}, float(epoch)) if task.trains_on_val else _validate(model, settings, loader, validation)
            if merit > best_merit:
                best_merit, best_state, best_epoch = merit, copy.deepcopy(model.state_dict()), epoch
            logged |= {f"{val_name}/{name}": value for name, value in scores.items()}
            live.step = epoch
            for name, value in logged.items():
                live.log_metric(name, value)
            say(f"Epoch {epoch}: " + ", ".join(f"{name} {value:.3f}" for name, value in logged.items()))

    Path(live.metrics_file).unlink()  # the last epoch's scores, which are not the kept one's
    model.load_state_dict(best_state)
    facts |= {"epoch": best_epoch, "examples": len(training)}
    save_checkpoint(out / "checkpoint", model, settings, loader, facts, marks(loader, training))
    say(f"Kept epoch {best_epoch} in {out / 'checkpoint'}.")
    return model


def _first_weights(settings: ModelSettings, loader: Loader, start: Checkpoint | None) -> nn.Module:
    words = loader.batcher.trained_vectors["Q"], loader.batcher.vocabulary, loader.words.provenance
    model = build_network(settings, loader.task, loader.widths[0], *words)
    if start:
        try:
            model.load_state_dict(start.model.state_dict())
        except RuntimeError:
            raise LatError(f"This model continues {start.path}, so it must have the same sizes and `lat`.") from None
    return model


def _validate(
    model: nn.Module, settings: ModelSettings, loader: Loader, split: Split
) -> tuple[dict[str, float], float]:
    """The scores, and the one that chooses the epoch, signed so that higher is better."""
    task = loader.task
    with precision(settings, loader.device):
        predictions = predict(model, loader, split)
    scores = task.validate(predictions, split.examples)
    return scores, scores[task.criterion or next(iter(scores))] * (1 if task.higher_is_better else -1)


def _mean_loss(losses: torch.Tensor, epoch: int) -> float:
    """Checked once an epoch, because reading a loss makes the host wait for a GPU."""
    if broken := (~losses.isfinite()).nonzero().flatten().tolist():
        raise LatError(f"The loss stopped being finite at step {broken[0] + 1} of epoch {epoch}. Lower the model's lr.")
    return losses.mean().item()
