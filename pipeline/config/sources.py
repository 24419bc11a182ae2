"""Loading the source file that a `source` setting names."""

import ast
import importlib
import importlib.util
from functools import cache
from pathlib import Path
from types import ModuleType

from ..runtime.errors import LatError
from .locations import ROOT


def load_source(source: object, folder: str, marker: str, where: str) -> ModuleType:
    """Imports `source`, a path such as `models/count_lat.py`.

    Only files of `folder` that define `marker` qualify, so a name in a checkpoint can't reach other code.
    """
    choices = [f"{folder}/{path.name}" for path in sorted((ROOT / folder).glob("*.py")) if _defines(path, marker)]
    if source not in choices:
        raise LatError(f"{where} is {source!r}. Valid choices: {', '.join(choices)}.")
    return importlib.import_module(module_name(str(source)))


def module_name(source: str) -> str:
    return "lat." + source.removesuffix(".py").replace("/", ".")


@cache
def parse_file(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise LatError(f"{path}, line {error.lineno}: {error.msg}.") from None


def _defines(path: Path, name: str) -> bool:
    return any(
        (isinstance(node, ast.ClassDef) and node.name == name)
        or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name)
        for node in parse_file(path).body
    )
