"""The ranges of models' settings. params.yaml is checked against these annotations."""

from typing import Annotated

from annotated_types import Ge, Lt

Size = Annotated[int, Ge(1)]
Rate = Annotated[float, Ge(0), Lt(1)]
