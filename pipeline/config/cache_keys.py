"""Cache keys for code. A key hashes the logic of a function or class, and of every definition of ours that it uses.

So a key changes when a computation changes. It stays the same when a comment or a message is reworded, when a
definition moves to another file, and when something that the computation does not use is edited.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import resolve_name
from typing import Any

from ..io.hashing import hash_json
from ..runtime.errors import LatError
from .locations import ROOT
from .logic import serialise, strip_wording
from .sources import module_name, parse_file

# These files fetch, move and schedule the work, and cannot change the values that it computes.
PLUMBING = (
    "pipeline/config/",
    "pipeline/runtime/",
    "pipeline/io/downloads.py",
    "pipeline/io/files.py",
    "pipeline/io/hashing.py",
    "pipeline/io/hub.py",
    "pipeline/io/staging.py",
    "pipeline/io/unpacking.py",
    "pipeline/store/base.py",
    "pipeline/store/feature_cache.py",
    "pipeline/store/writing.py",
)

Definition = tuple[str, str]  # a file, and a name at its top level
ON_IMPORT = "<on import>"  # the name for a file's top-level statements that are not plain definitions


@cache
def code_hash(
    *roots: Definition, skipped_files: tuple[str, ...] = (), skipped_task_methods: tuple[str, ...] = ()
) -> str:
    """The hash of the `roots` and of all that they use, apart from plumbing and what the caller skips."""
    numbers = {root: number for number, root in enumerate(roots)}
    queue, logic = list(numbers), []
    for file, name in queue:  # it grows as definitions are found
        skipped_methods = skipped_task_methods if file.startswith("pipeline/tasks/") else ()
        syntax, uses = _describe((file, name), skipped_methods)
        references: list[int | str] = []
        for used in uses:
            if isinstance(used, str):  # a library's name
                references.append(used)
            elif not used[0].startswith(PLUMBING + skipped_files):
                if used not in numbers:
                    numbers[used] = len(queue)
                    queue.append(used)
                references.append(numbers[used])
        logic.append([syntax, references])
    return hash_json(logic)


def load_with_same_code(roots: tuple[Definition, ...], expected: str, load: Callable[..., Any], *arguments: Any) -> Any:
    """Runs on a Dask worker, which may have been started with another copy of LAT."""
    if code_hash(*roots) != expected:
        raise LatError("A worker has other LAT code than this project. Start the workers in this project's folder.")
    return load(*arguments)


@cache
def _describe(definition: Definition, skipped_methods: tuple[str, ...]) -> tuple[Any, list[Definition | str]]:
    """A definition's logic, and what it uses, in the order of first use."""
    file, name = definition
    module = _module(file)
    statements = [kept for each in module.definitions[name] if (kept := strip_wording(each, skipped_methods))]
    uses = [used for statement in statements for path in _dotted_names(statement) for used in module.resolve(path)]
    if module.definitions[ON_IMPORT]:
        uses.append((file, ON_IMPORT))
    for imported in module.imported_for_effect:
        uses += _resolve_import(imported)
    return serialise(statements), list(dict.fromkeys(uses))


class _Module:
    """One source file's top-level definitions, and the names that it imports anywhere."""

    def __init__(self, file: str) -> None:
        self.file, tree = file, parse_file(ROOT / file)
        self.imports: dict[str, list[str]] = defaultdict(list)
        for alias, imported in _imports(tree, package=module_name(file).rpartition(".")[0]):
            self.imports[alias].append(imported)
        self.definitions: dict[str, list[ast.stmt]] = {ON_IMPORT: []}
        for statement in tree.body:
            for name in self._names_defined(statement):
                self.definitions.setdefault(name, []).append(statement)
        # `from x import *`, or an import whose name is never read, may change anything. A package's are re-exports.
        names_read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        unread = (
            [] if "__all__" in self.definitions and file.endswith("__init__.py") else self.imports.keys() - names_read
        )
        self.imported_for_effect = sorted(
            each for alias in unread for each in self.imports[alias] if each.startswith("lat.")
        )

    def resolve(self, path: list[str]) -> list[Definition | str]:
        """What a dotted name, such as `layers.glimpse`, refers to in this file. Nothing, if it is a local variable."""
        name, *attributes = path
        found: list[Definition | str] = [(self.file, name)] if name in self.definitions else []
        for imported in self.imports.get(name, []):
            found += _resolve_import(".".join([imported, *attributes]))
        return found

    def everything(self) -> list[Definition | str]:
        return [used for name in [*self.definitions, *self.imports] for used in self.resolve([name])]

    def _names_defined(self, statement: ast.stmt) -> list[str]:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                return []
            case ast.If(test=test) if ast.unparse(test) in ("TYPE_CHECKING", "__name__ == '__main__'"):
                return []
            case ast.FunctionDef() | ast.ClassDef():
                # A decorator of our own may register the definition somewhere.
                decorators = (path[0] for each in statement.decorator_list for path in _dotted_names(each))
                return [statement.name, ON_IMPORT] if any(map(self._is_ours, decorators)) else [statement.name]
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                parts = target.elts if isinstance(target, ast.Tuple) else [target]
                if all(isinstance(part, ast.Name) for part in parts):
                    return list(map(ast.unparse, parts))
        return [ON_IMPORT]

    def _is_ours(self, name: str) -> bool:
        return name in self.definitions or any(each.startswith("lat.") for each in self.imports.get(name, []))


@cache
def _module(file: str) -> _Module:
    return _Module(file)


def _resolve_import(dotted: str) -> list[Definition | str]:
    package, *parts = dotted.split(".")
    if package != "lat":
        return [dotted]
    for length in range(len(parts), 0, -1):
        stem, rest = "/".join(parts[:length]), parts[length:]
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if (ROOT / file).is_file():
                # A name that is no plain definition comes from another top-level statement, or from `import *`.
                return (_module(file).resolve(rest) or [(file, ON_IMPORT)]) if rest else _module(file).everything()
    return []


def _imports(tree: ast.Module, package: str) -> Iterator[tuple[str, str]]:
    """Each imported name, with the absolute dotted name that it stands for."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.asname or alias.name, alias.name  # `import a.b` is never read by that name, so all counts
                if not alias.asname and "." in alias.name:
                    yield (top := alias.name.partition(".")[0]), top
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield alias.asname or alias.name, module if alias.name == "*" else f"{module}.{alias.name}"


def _dotted_names(node: ast.AST) -> Iterator[list[str]]:
    """Every name in the tree with the attributes that follow it: `nn.init.zeros_` gives [nn, init, zeros_]."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield [node.id, *attributes]
    for child in ast.iter_child_nodes(node):
        yield from _dotted_names(child)
