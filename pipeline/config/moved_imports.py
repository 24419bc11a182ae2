"""Rewriting a user's imports of names that an upgrade has moved to another module."""

import ast
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

from .project import SOURCE_FOLDERS
from .sources import module_name


class Definitions:
    """The names that each module of a project defines. A package also defines its submodules."""

    def __init__(self, project: Path) -> None:
        self.defined: dict[str, set[str]] = defaultdict(set)
        self.imported: dict[str, set[str]] = defaultdict(set)
        for path in (path for folder in SOURCE_FOLDERS for path in (project / folder).rglob("*.py")):
            module = module_name(path.relative_to(project).as_posix()).removesuffix(".__init__")
            package, _, name = module.rpartition(".")
            self.defined[package].add(name)
            for node in _statements(path):
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    self.defined[module].add(node.name)
                elif isinstance(node, ast.ImportFrom | ast.Import):
                    self.imported[module] |= {alias.asname or alias.name for alias in node.names}
                else:
                    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
                    self.defined[module] |= {each.id for each in names if isinstance(each.ctx, ast.Store)}

    def new_module(self, module: str, name: str) -> str:
        """Where `name` is now. It is `module` unless that has lost it, and it is clear which module has it."""
        if name in self.defined.get(module, ()) or name in self.imported.get(module, ()):
            return module
        candidates = [other for other, names in self.defined.items() if name in names]
        same_file_name = [other for other in candidates if other.split(".")[-1] == module.split(".")[-1]]
        same_package = [other for other in candidates if other.startswith(f"{module}.")]
        return next((each[0] for each in (candidates, same_file_name, same_package) if len(each) == 1), module)


def update_imports(project: Path, file: str, definitions: Definitions) -> bool:
    """Returns whether the file was changed."""
    path, package = project / file, module_name(file).rpartition(".")[0]
    imports = [node for each in _statements(path) for node in ast.walk(each) if isinstance(node, ast.ImportFrom)]
    old_lines = path.read_bytes().splitlines(keepends=True)
    lines = list(old_lines)
    for node in sorted(imports, key=lambda node: node.lineno, reverse=True):
        module = resolve_name("." * node.level + (node.module or ""), package)
        if not module.startswith("lat."):
            continue
        names_from = defaultdict(list)
        for alias in node.names:
            names_from[definitions.new_module(module, alias.name)].append(ast.unparse(alias))
        if list(names_from) != [module]:
            statements = [f"from {new} import {', '.join(names)}" for new, names in names_from.items()]
            text = f"\n{' ' * node.col_offset}".join(statements).encode()
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            lines[first : last + 1] = [lines[first][: node.col_offset] + text + lines[last][node.end_col_offset :]]
    if lines != old_lines:
        path.write_bytes(b"".join(lines))
    return lines != old_lines


def _statements(path: Path) -> list[ast.stmt]:
    try:
        return ast.parse(path.read_bytes()).body
    except SyntaxError:  # such as a file with conflict markers
        return []
