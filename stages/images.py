"""The images that a command was given, one or a folder of them, and where to put their figures."""

from pathlib import Path

from ..pipeline.io.image_files import list_images
from ..pipeline.runtime.errors import LatError


def image_paths(image: Path) -> dict[str, Path]:
    """By the name under which each is printed."""
    return {name: image / name for name in list_images(image)} if image.is_dir() else {str(image): image}


def figure_paths(image: Path, paths: dict[str, Path], figure: Path | None) -> dict[str, Path]:
    """Empty if no figure was asked for. For a folder of images, `figure` is a folder."""
    if not figure:
        return {}
    from ..pipeline.predicting.figure import check_figure_path

    figures = {name: figure / f"{name}.png" if image.is_dir() else figure for name in paths}
    for name, path in figures.items():
        check_figure_path(path)
        if path.resolve() == paths[name].resolve():
            raise LatError(f"The figure would replace the photograph {path}. Give it another name.")
    return figures
