"""Files of `torch.save` that hold tensors alone: one image's, or a dictionary of images by id."""

import io
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import torch

from ..io.file_formats import describe_format
from ..runtime.errors import LatError
from .arrays import KNOWN_NAMES, regions_from_arrays
from .rows import Row, SizeOf, naming_place
from .vinvl import split_boxes


def read_pth(name: str, stream: IO[bytes], size_of: SizeOf) -> Iterator[Row]:
    content = _load(name, stream.read())
    if not isinstance(content, dict):
        raise LatError(f"{name} holds one {type(content).__name__}, and not a dictionary of features and boxes.")
    if not all(str(key).isdigit() for key in content):
        image = name.rpartition(".")[0]
        with naming_place(name):
            regions = regions_from_arrays(_as_numpy(content), partial(size_of, image))
        yield Row(name, image, regions)
        return
    for key, value in content.items():
        where, image = f"{name}, image {key}", str(key)
        with naming_place(where):
            if isinstance(value, dict):
                regions = regions_from_arrays(_as_numpy(value), partial(size_of, image))
            else:  # Oscar's files, whose rows are as in VinVL's TSV
                regions = split_boxes(torch.as_tensor(value).detach().float().numpy(), partial(size_of, image))
        yield Row(where, image, regions)


def _load(name: str, data: bytes) -> Any:
    try:
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)  # this can run no code
    except Exception:  # a damaged file can raise anything
        raise LatError(
            f"{name} is not a PyTorch file of tensors alone. By its first bytes it is {describe_format(data)}. "
            "Other objects, NumPy arrays included, need unpickling, which can run code."
        ) from None


def _as_numpy(content: dict[str, Any]) -> dict[str, Any]:
    arrays = dict(content)
    for name in KNOWN_NAMES:
        if isinstance(tensor := content.get(name), torch.Tensor):
            # NumPy has no bfloat16.
            arrays[name] = (tensor.float() if tensor.is_floating_point() else tensor).detach().numpy()
    return arrays
