"""An entry of `models`: the training recipe, and the keyword arguments of the task and the model that it names."""

import inspect
from typing import Any, Literal, get_type_hints

from pydantic import Field, create_model
from torch import nn

from ...models.layers.bounds import Rate, Size
from ..config.locations import ROOT
from ..config.params import model_entry
from ..config.settings import Entry
from ..config.sources import load_source
from ..runtime.errors import LatError
from ..tasks.base import BaseTask


class ModelSettings(Entry):
    task: str
    lr: float = Field(gt=0)
    batch_size: Size
    epochs: Size
    optimizer: Literal["adam", "adamax"] = "adam"
    adam_betas: list[Rate] = Field([0.9, 0.999], min_length=2, max_length=2)
    adam_eps: float = Field(1e-8, gt=0)
    clip_norm: float | None = Field(None, gt=0)
    clip_value: float | None = Field(None, gt=0)
    lr_warmup_epochs: Size = 1
    lr_decay_epochs: list[Size] = Field([])
    lr_decay: float = Field(1.0, gt=0, le=1)
    precision: Literal["auto", "float32"] = "float32"
    processes: Size = 1
    cuda_graphs: bool = False
    start: str | None = Field(None, min_length=1)  # a checkpoint to fine-tune: a folder, or a Hub name

    @property
    def task_source(self) -> str:
        return f"pipeline/tasks/{self.task}.py"

    def make_task(self) -> BaseTask:
        return self._construct(_task_class(self.task, "task"))

    def make_model(self, feature_width: int, word_width: int, sizes: tuple[int, ...] = ()) -> nn.Module:
        """`sizes` is the task's named tuple of further arguments, such as the number of answers."""
        model = model_class(self.source, "source")
        given = ["feature_width", "word_width", *getattr(sizes, "_fields", ["size"] * len(sizes))]
        parameters = inspect.signature(model).parameters.values()
        taken = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        required = [each for each in parameters if each.name in taken and each.default is each.empty]
        takes_more = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        swapped = any(name in given and name != wanted for name, wanted in zip(taken, given, strict=False))
        if swapped or len(given) < len(required) or (len(given) > len(taken) and not takes_more):
            raise LatError(
                f"{self.source} is not a {self.task} model. That task gives a model ({', '.join(given)}), "
                f"and this one takes ({', '.join(taken)})."
            )
        return self._construct(model, feature_width, word_width, *sizes)

    def for_training(self) -> dict[str, Any]:
        """The values that decide the trained weights."""
        return self.model_dump(exclude=set(self.make_task().prediction_settings))

    def for_prediction(self) -> dict[str, Any]:
        """The other values, which can change without training again."""
        return self.model_dump(include=set(self.make_task().prediction_settings))

    def for_task(self) -> dict[str, Any]:
        """The values that decide the task's examples and outputs."""
        names = _keywords(_task_class(self.task, "task")).keys() - self.for_prediction().keys()
        return self.model_dump(include=names)

    def for_network(self) -> dict[str, Any]:
        """The values that the model's constructor takes."""
        return self.model_dump(include=set(_keywords(model_class(self.source, "source"))))

    @property
    def model_code(self) -> tuple[str, str]:
        """The model's file and class."""
        return self.source, load_source(self.source, "models", "__all__", "source").__all__[0]

    def _construct(self, kind: Any, *arguments: int) -> Any:
        return kind(*arguments, **self.model_dump(include=set(_keywords(kind))))


def parse_model(key: str, values: dict[str, Any]) -> ModelSettings:
    """Validates an entry. Its schema is built from the keyword-only arguments of its model and its task."""
    where = f"models.{key}"
    model, task = (
        model_class(values.get("source"), f"{where}.source"),
        _task_class(values.get("task"), f"{where}.task"),
    )
    fields = _keywords(task) | _keywords(model)
    return create_model("Settings", __base__=ModelSettings, **fields).parse(values, where)


def read_model(params: dict[str, Any], key: str, changes: dict[str, Any] | None = None) -> ModelSettings:
    return parse_model(key, model_entry(params, key) | (changes or {}))


def _keywords(kind: Any) -> dict[str, Any]:
    """A class's keyword-only arguments, with those of its parent if it passes `**kwargs` on."""
    types, parameters = (
        get_type_hints(kind.__init__, include_extras=True),
        inspect.signature(kind.__init__).parameters.values(),
    )
    passes = "__init__" in vars(kind) and any(each.kind is each.VAR_KEYWORD for each in parameters)
    return (_keywords(kind.__base__) if passes else {}) | {
        each.name: (types.get(each.name, Any), ... if each.default is each.empty else each.default)
        for each in parameters
        if each.kind is each.KEYWORD_ONLY
    }


def model_class(source: object, where: str) -> Any:
    module = load_source(source, "models", "__all__", where)
    return getattr(module, module.__all__[0])


def _task_class(name: object, where: str) -> Any:
    tasks = sorted(path.stem for path in (ROOT / "pipeline/tasks").glob("[!_]*.py") if path.stem != "base")
    if name not in tasks:
        raise LatError(f"{where} is {name!r}. Valid choices: {', '.join(tasks)}.")
    return load_source(f"pipeline/tasks/{name}.py", "pipeline/tasks", "Task", where).Task
