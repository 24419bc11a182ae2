"""Validated settings, and messages that give the valid choices."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..runtime.errors import LatError


class Strict(BaseModel):
    """Settings that refuse unknown keys and values of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise LatError("\n".join(cls._explain(problem, where) for problem in error.errors())) from None

    @classmethod
    def _explain(cls, problem: Any, where: str) -> str:
        key = ".".join(map(str, [where, *problem["loc"]] if where else problem["loc"]))
        match problem["type"]:
            case "extra_forbidden":
                return f"{key} is not a setting. Valid settings: {', '.join(cls.model_fields)}."
            case "missing":
                return f"{key} is missing."
            case "value_error":
                return f"{key}: {problem['ctx']['error']}."
            case _:
                return f"{key} is {problem['input']!r}. {problem['msg']}."


class Entry(Strict):
    """An entry of a section of params.yaml, which names the file that implements it."""

    source: str

    @property
    def sources(self) -> list[str]:
        """The files whose `Settings` it runs. An entry that is made of others has several."""
        return [self.source]

    def require(self) -> None:
        """Refuses, before any long work, an entry that lacks a library or a file that only the user can supply."""


class ClusterSettings(Strict):
    """The `cluster` section of params.yaml."""

    workers: int | None = Field(None, ge=1)
    scheduler: str | None = Field(None, min_length=1)  # an address, or a scheduler file
    save_seconds: float = Field(120.0, ge=0)  # how often training saves the state from which it can resume


class TableSettings(Strict):
    """The `tables` section of params.yaml."""

    seeds: int = Field(3, ge=1)
    small: bool = False
    instead: dict[Literal["dataset", "features", "words"], dict[str, str | None]] = Field({})
