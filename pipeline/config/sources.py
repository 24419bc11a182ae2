"""The package's own source files: loading one that a setting names, and fingerprinting what it imports."""

import ast
import importlib
import importlib.util
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

from ..io.files import hash_file
from ..runtime.errors import LatError

ROOT = Path(__file__).resolve().parents[2]


def load_source(source: object, folder: str, marker: str, where: str) -> ModuleType:
    """Imports `source`, a path such as `models/count_lat.py`.

    Only files of `folder` that define `marker` qualify, so a name in a checkpoint can't reach other code.
    """
    choices = [f"{folder}/{path.name}" for path in sorted((ROOT / folder).glob("*.py")) if _defines(path, marker)]
    if source not in choices:
        raise LatError(f"{where} is {source!r}. Valid choices: {', '.join(choices)}.")
    return importlib.import_module(_module_name(str(source)))


def fingerprint(*sources: str) -> dict[str, str]:
    """The hash of each source file and of every file of ours that it imports, however indirectly."""
    found: dict[str, str] = {}
    waiting = list(sources)
    while waiting:
        if (source := waiting.pop()) not in found:
            found[source] = hash_file(ROOT / source)
            waiting.extend(_imported(source))
    return dict(sorted(found.items()))


def _module_name(source: str) -> str:
    return "lat." + source.removesuffix(".py").replace("/", ".")


@cache
def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise LatError(f"{path}, line {error.lineno}: {error.msg}.") from None


def _defines(path: Path, name: str) -> bool:
    return any(
        (isinstance(node, ast.ClassDef) and node.name == name)
        or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name)
        for node in _parse(path).body
    )


@cache
def _imported(source: str) -> list[str]:
    return list(_imports(source))


def _imports(source: str) -> Iterator[str]:
    names = [_module_name(source)]
    for node in ast.walk(_parse(ROOT / source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), names[0].rpartition(".")[0])
            names += [f"{base}.{alias.name}" for alias in node.names]
    for package, *parts in (name.split(".") for name in names):
        if package == "lat":
            # Importing a.b.c runs a and a.b too.
            stems = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
            files = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
            yield from (file for file in files if (ROOT / file).is_file())
