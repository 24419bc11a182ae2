"""The optimiser, its schedule and the precision that a model's settings ask for."""

import torch
from torch import Tensor, nn

from ..runtime.device import fastest_dtype
from .settings import ModelSettings

WARMUP_START = 0.25  # warm-up starts at this fraction of lr in the recipes of MCAN, BAN and MUREL


def learning_rate(settings: ModelSettings, epoch: int) -> float:
    """Linear warm-up from 0.25 x lr to lr, then a step decay after each listed epoch. Epochs count from 1."""
    warmup = settings.lr_warmup_epochs
    factor = WARMUP_START + (1 - WARMUP_START) * (epoch - 1) / (warmup - 1) if epoch < warmup else 1
    return settings.lr * factor * settings.lr_decay ** sum(epoch > after for after in settings.lr_decay_epochs)


def precision(settings: ModelSettings, device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Unlike float16, it needs no loss scaling."""
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device.type == "cuda"
        else fastest_dtype(device) == torch.bfloat16
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=native and settings.precision == "auto")


class Stepper:
    def __init__(self, model: nn.Module, settings: ModelSettings) -> None:
        self.parameters: list[Tensor] = list(model.parameters())
        self.settings = settings
        arguments = settings.lr, (settings.adam_betas[0], settings.adam_betas[1]), settings.adam_eps
        self.optimizer: torch.optim.Optimizer = (
            torch.optim.Adam(self.parameters, *arguments, fused=True)
            if settings.optimizer == "adam"
            else torch.optim.Adamax(self.parameters, *arguments)
        )

    def start_epoch(self, epoch: int) -> None:
        self.optimizer.param_groups[0]["lr"] = learning_rate(self.settings, epoch)

    def backward(self, loss: Tensor) -> Tensor:
        self.optimizer.zero_grad()
        loss.backward()
        return loss.detach()

    def update(self) -> None:
        if self.settings.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, self.settings.clip_norm)
        if self.settings.clip_value:
            nn.utils.clip_grad_value_(self.parameters, self.settings.clip_value)
        self.optimizer.step()
