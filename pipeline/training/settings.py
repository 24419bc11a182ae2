"""An entry of `models`: the training recipe, and the keyword arguments of the model that it names."""

import inspect
from typing import Any, get_type_hints

from pydantic import Field, create_model
from torch import nn

from lat.pipeline.errors import LatError
from lat.pipeline.settings import Entry
from lat.pipeline.sources import ROOT, load_source
from lat.pipeline.tasks.base import AnyTask


class ModelSettings(Entry):
    task: str
    lr: float = Field(gt=0)
    batch_size: int = Field(ge=1)
    epochs: int = Field(ge=1)

    @property
    def task_source(self) -> str:
        return f"pipeline/tasks/{self.task}.py"

    def make_task(self) -> AnyTask:
        return load_source(self.task_source, "pipeline/tasks", "Task", "task").Task()

    def make_model(self, feature_width: int, word_width: int) -> nn.Module:
        arguments = self.model_dump(exclude=set(ModelSettings.model_fields))
        return _model_class(self.source, "source")(feature_width, word_width, **arguments)


def parse_model(key: str, values: dict[str, Any]) -> ModelSettings:
    """A model's keyword-only arguments are its settings, so its file needs no settings object."""
    where = f"models.{key}"
    constructor = _model_class(values.get("source"), f"{where}.source").__init__
    types = get_type_hints(constructor)
    arguments: dict[str, Any] = {
        name: (types.get(name, Any), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(constructor).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    settings = create_model("Settings", __base__=ModelSettings, **arguments).parse(values, where)
    tasks = sorted(path.stem for path in (ROOT / "pipeline/tasks").glob("[!_]*.py") if path.stem != "base")
    if settings.task not in tasks:
        raise LatError(f"{where}.task is {settings.task!r}. Valid choices: {', '.join(tasks)}.")
    return settings


def _model_class(source: object, where: str) -> Any:
    module = load_source(source, "models", "__all__", where)
    return getattr(module, module.__all__[0])
