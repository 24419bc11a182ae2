"""An entry of `models`: the training recipe, and the keyword arguments of the task and the model that it names."""

import inspect
from typing import Any, Literal, get_type_hints

from pydantic import Field, create_model
from torch import nn

from ...models.layers.bounds import Rate, Size
from ..config.params import entry
from ..config.settings import Entry
from ..config.sources import ROOT, load_source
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

    @property
    def task_source(self) -> str:
        return f"pipeline/tasks/{self.task}.py"

    def make_task(self) -> BaseTask:
        return self._construct(_task_class(self.task, "task"))

    def make_model(self, feature_width: int, word_width: int, *sizes: int) -> nn.Module:
        """`sizes` are the task's."""
        return self._construct(_model_class(self.source, "source"), feature_width, word_width, *sizes)

    def _construct(self, kind: Any, *arguments: int) -> Any:
        return kind(*arguments, **self.model_dump(include=set(_keywords(kind))))


def parse_model(key: str, values: dict[str, Any]) -> ModelSettings:
    """Keyword-only arguments are settings, so neither a model's file nor a task's needs a settings object."""
    where = f"models.{key}"
    model, task = (
        _model_class(values.get("source"), f"{where}.source"),
        _task_class(values.get("task"), f"{where}.task"),
    )
    fields = _keywords(task) | _keywords(model)
    return create_model("Settings", __base__=ModelSettings, **fields).parse(values, where)


def read_model(params: dict[str, Any], key: str) -> ModelSettings:
    """An entry with `like` takes the settings that it does not give from that other entry."""
    values, chain = dict(entry(params, "models", key)), [key]
    while (other := values.pop("like", None)) is not None:
        if other in chain:
            raise LatError(f"models.{key} is like itself: {', '.join([*chain, other])}.")
        values = entry(params, "models", str(other), f"models.{chain[-1]}.like") | values
        chain.append(other)
    return parse_model(key, values)


def _keywords(kind: Any) -> dict[str, Any]:
    """Its own, and its parent's if it passes others on."""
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


def _model_class(source: object, where: str) -> Any:
    module = load_source(source, "models", "__all__", where)
    return getattr(module, module.__all__[0])


def _task_class(name: object, where: str) -> Any:
    tasks = sorted(path.stem for path in (ROOT / "pipeline/tasks").glob("[!_]*.py") if path.stem != "base")
    if name not in tasks:
        raise LatError(f"{where} is {name!r}. Valid choices: {', '.join(tasks)}.")
    return load_source(f"pipeline/tasks/{name}.py", "pipeline/tasks", "Task", where).Task
