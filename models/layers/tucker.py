"""MUTAN's fusion (Ben-younes et al. 2017): a Tucker decomposition whose core has slices of low rank."""

from torch import Tensor, nn

from .dropout import Dropout

RANK = 5


class TuckerSide(nn.Sequential):
    """The layers for one of the fusion's two inputs. Maps (..., inputs) to (..., RANK, outputs), ready for `fuse`."""

    def __init__(self, inputs: int, hidden: int, outputs: int, dropout: float) -> None:
        layers = nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, RANK * outputs)
        super().__init__(Dropout(dropout), *layers, nn.Unflatten(-1, (RANK, outputs)))


def fuse(left: Tensor, right: Tensor) -> Tensor:
    """Combines the outputs of two `TuckerSide` layers into (..., outputs)."""
    return (left * right).sum(-2)
