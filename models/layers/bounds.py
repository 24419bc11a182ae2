"""Type annotations for a model's constructor arguments. Values in params.yaml outside these ranges are rejected."""

from typing import Annotated

from annotated_types import Ge, Lt

Size = Annotated[int, Ge(1)]
Rate = Annotated[float, Ge(0), Lt(1)]
