"""Part of `make lint`: imports are relative, and each package imports only from those listed after it."""

import ast
import sys
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIPELINE = (
    "papers experiment report predicting evaluation training tasks extraction metrics detectors datasets imports "
    "words tuning store config io runtime"
)
LAYERS = ["lat.stages.", *(f"lat.pipeline.{name}." for name in PIPELINE.split()), "lat.models."]


def layer(module):
    return next((index for index, prefix in enumerate(LAYERS) if module.startswith(prefix)), None)


def problems(path):
    package = ".".join(["lat", *path.parent.parts])
    own_layer = layer(f"{package}.")
    if own_layer is None and path.name != "__init__.py":
        yield f"{path} is in none of the layers."
        return
    for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            if not node.level and module.split(".")[0] == "lat":
                yield f"{path}:{node.lineno} imports {module} by its absolute name."
            layers = [layer(f"{module}.{alias.name}.") for alias in node.names]
            if any(each is not None and each < own_layer for each in layers):
                yield f"{path}:{node.lineno} imports {module}, which is in a higher layer."


if __name__ == "__main__":
    paths = [path for folder in ("stages", "pipeline", "models") for path in (ROOT / folder).rglob("*.py")]
    sys.exit("\n".join(problem for path in paths for problem in problems(path.relative_to(ROOT))) or None)
