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
from lat.pipeline.training.checkpoint import save_checkpoint
from lat.pipeline.training.evaluation import predict
from lat.pipeline.training.loader import Loader
from lat.pipeline.training.network import build_network
from lat.pipeline.training.settings import ModelSettings


def train(settings: ModelSettings, loader: Loader, seed: int, out: Path) -> nn.Module:
    """Writes `curves` and, for the epoch with the best val score, `checkpoint` under `out`. Test is never read."""
    task, training, validation = loader.task, loader.split("train"), loader.split("val")
    if not (training and validation):
        raise LatError(f"The data set needs {settings.task} questions in both train and val.")
    torch.manual_seed(seed)
    words = loader.words
    initial = torch.from_numpy(words.tables["Q"])
    model = build_network(settings, loader.widths[0], initial, words.vocabulary, words.provenance).to(loader.device)
    optimizer = torch.optim.Adam(model.parameters(), settings.lr, fused=True)
    targets = task.targets(training.examples).to(loader.device)
    val_name = "generated_val" if loader.generated else "val"
    best_merit, best_state, best_epoch = -np.inf, {}, 0

    logging.getLogger("dvclive").setLevel(logging.ERROR)  # it advises on DVC set-ups that the DAG has already made
    with (
        Live(str(out / "curves"), save_dvc_exp=False, dvcyaml=None) as live,
        progress("Training", settings.epochs * len(training)) as advance,
    ):
        for epoch in range(1, settings.epochs + 1):
            model.train()
            losses = []
            for picked, batch in loader.batches(training, settings.batch_size, np.random.default_rng([seed, epoch])):
                loss = task.loss(model(batch), targets[picked])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.detach())
                advance(len(picked))
            mean_loss = _mean_loss(torch.stack(losses), epoch)

            scores = task.score(predict(model, loader, validation), validation.examples)
            merit = scores[task.criterion] if task.higher_is_better else -scores[task.criterion]
            if merit > best_merit:
                best_merit, best_state, best_epoch = merit, copy.deepcopy(model.state_dict()), epoch
            logged = {"train/loss": mean_loss} | {f"{val_name}/{name}": value for name, value in scores.items()}
            live.step = epoch
            for name, value in logged.items():
                live.log_metric(name, value)
            say(f"Epoch {epoch}: " + ", ".join(f"{name} {value:.3f}" for name, value in logged.items()))

    Path(live.metrics_file).unlink()  # the last epoch's scores, which are not the kept one's
    model.load_state_dict(best_state)
    facts = {"seed": seed, "epoch": best_epoch, "examples": len(training), "generated": loader.generated}
    save_checkpoint(out / "checkpoint", model, settings, loader, facts)
    say(f"Kept epoch {best_epoch} in {out / 'checkpoint'}.")
    return model


def _mean_loss(losses: torch.Tensor, epoch: int) -> float:
    """Checked once an epoch, because reading a loss makes the host wait for a GPU."""
    if broken := (~losses.isfinite()).nonzero().flatten().tolist():
        raise LatError(f"The loss stopped being finite at step {broken[0] + 1} of epoch {epoch}. Lower the model's lr.")
    return losses.mean().item()
