"""Finding the feature files among the files, folders and zips that the user gives."""

import re
from pathlib import Path

from ..io.file_formats import describe_format, read_head
from ..io.files import list_files
from ..runtime.console import say
from ..runtime.errors import LatError, some
from .npz import cocobu_boxes

HDF5_FILE = re.compile(r".*\.(h5|hdf5?)", re.IGNORECASE)
PTH_FILE = re.compile(r".*\.pth?", re.IGNORECASE)
OTHER_FILE = re.compile(r".*\.(npz|tsv(\.[0-9]+)?(\.gz)?|zip)", re.IGNORECASE)  # parts are numbered: .tsv.0, .tsv.1
FORMATS_READ = "LAT imports bottom-up, LXMERT and VinVL TSV, .npz, cocobu folders, HDF5, and .pth files of tensors."


def find_feature_files(names: list[str], other_inputs: list[str]) -> list[Path]:
    """A file that is given by name is always read. In a folder, the files that are left out are reported."""
    given = [Path(name).expanduser() for name in names]
    box_folders = {cocobu_boxes(path) for path in given}
    skipped = {Path(name).expanduser().absolute() for name in other_inputs}
    paths = []
    for path in given:
        if path.absolute() in box_folders:
            continue  # it is read along with its features
        if path.is_dir():
            paths += _in_folder(path, skipped)
        elif not path.exists():
            raise LatError(f"{path} does not exist.")
        elif path.suffix.lower() == ".npy":
            raise LatError(f"{_describe_file(path)} {FORMATS_READ}")
        else:
            paths.append(path)
    return paths


def choose_members(archive: Path, members: list[str]) -> list[str]:
    """The feature files in a zip."""
    if hdf5 := list(filter(HDF5_FILE.fullmatch, members)):
        raise LatError(f"{archive} holds HDF5 files, which can't be read inside a zip. Unpack {some(hdf5)}.")
    chosen = list(filter(_is_feature_file, members))
    if not chosen:
        raise LatError(f"{archive} holds no feature file, only: {some(members)}. {FORMATS_READ}")
    _report_left_out(archive, [name for name in members if not _is_feature_file(name)])
    return chosen


def with_cocobu_boxes(names: list[str]) -> list[str]:
    """Adds the boxes that are read from beside the given features."""
    boxes = [cocobu_boxes(Path(name).expanduser()) for name in names]
    return [*names, *(str(path) for path in boxes if path)]


def _is_feature_file(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (OTHER_FILE, PTH_FILE, HDF5_FILE))


def _in_folder(folder: Path, skipped: set[Path]) -> list[Path]:
    files = [folder / name for name in list_files(folder) if (folder / name).absolute() not in skipped]
    if not files:
        raise LatError(f"{folder} holds no feature file. {FORMATS_READ}")
    chosen = [path for path in files if _is_feature_file(path.name)]
    if not chosen:
        raise LatError(f"{folder} holds no feature file. {_describe_file(files[0])} {FORMATS_READ}")
    boxes = {cocobu_boxes(path) for path in chosen}
    others = [path for path in files if not _is_feature_file(path.name) and path.absolute() not in boxes]
    _report_left_out(folder, [str(path.relative_to(folder)) for path in others])
    return chosen


def _report_left_out(place: Path, names: list[str]) -> None:
    if names:
        say(f"Skipping {len(names):,} files in {place} that are not feature files: {some(names)}.")


def _describe_file(path: Path) -> str:
    info = path.with_name(path.stem.removesuffix("_info") + "_info.npy")
    if path.suffix == ".npy" and info.is_file():
        return (
            f"{path} is in the .npy format of MMF and Pythia. "
            f"Its boxes are in {info.name}, {describe_format(read_head(info))}."
        )
    return f"{path} is {describe_format(read_head(path))}."
