"""Reading other projects' checkpoints without running their code, and checking that every weight fits."""

import io
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..runtime.errors import LatError, first_line, some

STEP_COUNT = "num_batches_tracked"  # norms have one in some versions of torch, and never use it at inference
ARRAY_PARTS = {
    ("_codecs", "encode"),
    ("collections", "OrderedDict"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
    ("torch._utils", "_rebuild_tensor_v2"),
}


class _ArraysOnly(pickle.Unpickler):
    """detectron2 publishes plain pickles, which could otherwise run any code."""

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # renamed in NumPy 2
        if (module, name) == ("torch.storage", "_load_from_bytes"):
            return lambda data: _load_torch(io.BytesIO(data))
        if (module, name) not in ARRAY_PARTS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return super().find_class(module, name)


def read_state_dict(path: Path) -> dict[str, Tensor]:
    """Reads safetensors, `torch.save` or pickled arrays. The weights may be under `model` or `state_dict`."""
    try:
        with path.open("rb") as file:
            start = file.read(32)
            file.seek(0)
            if path.suffix == ".safetensors":
                content: Any = load_file(path)
            # A .pkl file may be in either of torch's formats. The old one starts with a pickled magic number.
            elif start.startswith(b"PK") or torch.serialization.MAGIC_NUMBER.to_bytes(10, "little") in start:
                content = _load_torch(file)
            else:
                content = _ArraysOnly(file, encoding="latin1").load()
        tensors = content.get("model", content.get("state_dict", content))
        return {key.removeprefix("module."): torch.as_tensor(value) for key, value in tensors.items()}
    except Exception as error:  # a damaged pickle can raise anything
        raise LatError(f"{path} is not a checkpoint of tensors alone: {first_line(error)}") from None


def check_fit(model: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    """Refuses missing, extra and misshapen weights, so that none stays random."""
    own = model.state_dict()
    wanted, given = ({key for key in each if not key.endswith(STEP_COUNT)} for each in (own, tensors))
    misshapen = {key for key in wanted & given if own[key].shape != tensors[key].shape}
    if wanted != given or misshapen:
        raise LatError(f"{path} does not fit the network. {_describe(wanted - given, given - wanted, misshapen)}")


def _describe(missing: set[str], extra: set[str], misshapen: set[str]) -> str:
    problems = {"missing": missing, "extra": extra, "of another shape": misshapen}
    listing = [f"{len(keys)} {kind} ({some(sorted(keys), 3)})" for kind, keys in problems.items() if keys]
    return f"Its weights are: {'; '.join(listing)}."


def load_exactly(model: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    check_fit(model, tensors, path)
    own = model.state_dict().items()
    state = {key: torch.tensor(0) if key.endswith(STEP_COUNT) else tensors[key].to(like.dtype) for key, like in own}
    model.load_state_dict(state, assign=True)


def _load_torch(file: Any) -> Any:
    return torch.load(file, map_location="cpu", weights_only=True)
