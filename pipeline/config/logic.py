"""A statement's logic: its syntax tree without docstrings, type annotations and the wording of messages."""

import ast
import pickle
from collections.abc import Collection
from typing import Any

MESSAGE_FUNCTIONS = {"say", "progress", "print", "warnings.warn", "warnings.filterwarnings"}
MESSAGE_KEYWORD = "what"  # an argument that says what a file should be, for an error message
NOT_LOGIC_FIELDS = {"type_comment", "type_params", "kind", "ctx"}


def strip_wording(statement: ast.stmt, skipped_methods: Collection[str]) -> ast.stmt | None:
    """A copy with only what can affect a result. None if nothing is left."""
    return _Stripper(skipped_methods).visit(pickle.loads(pickle.dumps(statement)))  # much faster than `deepcopy`


def serialise(node: Any) -> Any:
    """A syntax tree as plain lists. Unlike `ast.dump`, this is the same in every version of Python."""
    if isinstance(node, list):
        return list(map(serialise, node))
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: value for name, value in ast.iter_fields(node) if name not in NOT_LOGIC_FIELDS}
    return [type(node).__name__, {name: serialise(value) for name, value in fields.items() if value not in (None, [])}]


def _names_read(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}


class _Stripper(ast.NodeTransformer):
    def __init__(self, skipped_methods: Collection[str]) -> None:
        self.skipped_methods = skipped_methods

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for name in ("annotation", "returns", "msg"):  # `msg` is an assert's message
            if hasattr(node, name):
                setattr(node, name, None)
        return super().generic_visit(node)

    def visit_Import(self, node: ast.AST) -> None:
        """What matters is the definition that an imported name leads to, wherever it is."""

    visit_ImportFrom = visit_Import

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_docstring = isinstance(node.value, ast.Constant)
        return None if is_docstring else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) in MESSAGE_FUNCTIONS:
            _blank_strings(node)
        return self.generic_visit(node)

    def visit_keyword(self, node: ast.keyword) -> ast.AST:
        if node.arg == MESSAGE_KEYWORD:
            _blank_strings(node)
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = [each for each in node.body if getattr(each, "name", None) not in self.skipped_methods]
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """A message may be built in local variables first. Those that nothing else reads lose their wording too."""
        local_names = _names_read(node) - {
            name for each in ast.walk(node) if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names
        }
        self.generic_visit(node)
        message_names = local_names - _names_read(node)
        assignments = [each for each in ast.walk(node) if isinstance(each, ast.Assign)] if message_names else []
        for assignment in sorted(assignments, key=lambda each: each.lineno, reverse=True):
            targets = {ast.unparse(target) for target in assignment.targets}
            if targets <= message_names:
                _blank_strings(assignment)
                message_names = local_names - _names_read(node)
        return node


class _StringBlanker(ast.NodeTransformer):
    def visit_JoinedStr(self, node: ast.AST) -> ast.AST:
        return ast.Constant("")

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant("") if isinstance(node.value, str) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Any call but `str.join` may have an effect, which its arguments decide."""
        return self.generic_visit(node) if ast.unparse(node.func).endswith("'.join") else node


def _blank_strings(node: ast.AST) -> None:
    _StringBlanker().generic_visit(node)
