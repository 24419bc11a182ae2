"""The device that networks run on, and the precision that is fastest there."""

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Half precision if the hardware has instructions for it. When it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
    native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def describe_hardware() -> tuple[str, torch.dtype]:
    """The type of this machine's best device, and its fastest dtype."""
    device = best_device()
    return device.type, fastest_dtype(device)
