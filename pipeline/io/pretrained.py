"""Loading a transformers model with every weight checked."""

from typing import Any

from ..runtime.errors import LatError, first_line, some
from .hub import Weights
from .state_dicts import STEP_COUNT


def load_pretrained(auto_class: Any, weights: Weights, unused: tuple[str, ...] | None = None) -> Any:
    """Loads a model in float32, and refuses a checkpoint that would leave any weight random.

    `unused` lists the prefixes of parts that the caller never runs, whose weights may be missing. When it is given,
    extra weights are allowed too, because a text encoder's checkpoint also holds its pretraining head.
    """
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = auto_class.from_pretrained(
            weights.path, dtype="float32", output_loading_info=True, trust_remote_code=False
        )
    except Exception as error:  # transformers raises errors from several libraries, with no common base class
        raise LatError(f"{weights.path} does not load as {auto_class.__name__}: {first_line(error)}") from None
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused or ())):
        raise LatError(f"{weights.path} lacks weights that {type(model).__name__} needs: {some(missing)}.")
    extra = sorted(key for key in report["unexpected_keys"] if not key.endswith(STEP_COUNT))
    if extra and unused is None:
        raise LatError(f"{weights.path} has weights that {type(model).__name__} has no place for: {some(extra)}.")
    return model.eval()
