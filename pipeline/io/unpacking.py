"""Unpacking a downloaded zip, which is not trusted."""

import shutil
from pathlib import Path, PureWindowsPath

from rich.filesize import decimal

from ..runtime.errors import LatError, some
from .archives import opened_zip
from .staging import staged

MAX_GROWTH = 100  # the largest allowed compression ratio. That of JSON is about 20
SPARE_BYTES = 2**24


def unpack(path: Path, target: Path) -> None:
    """`target` appears only when it is complete. zipfile creates no links, and respects each member's stated size."""
    with opened_zip(path) as archive:
        names = {
            name: PureWindowsPath(name) for name in archive.namelist()
        }  # PureWindowsPath splits at both kinds of slash
        if unsafe := [name for name, place in names.items() if place.anchor or ".." in place.parts]:
            raise LatError(f"{path} holds paths that lead outside its folder: {some(unsafe)}.")
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_GROWTH * path.stat().st_size + SPARE_BYTES:
            raise LatError(f"{path} would unpack to {decimal(size)}, over the limit of {MAX_GROWTH} times its size.")
        require_space(target.parent, size)
        with staged(target) as folder:
            folder.mkdir()
            archive.extractall(folder)


def require_space(folder: Path, size: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) < size:
        raise LatError(
            f"{folder} has {decimal(free)} free, and {decimal(size)} is needed. Set LAT_CACHE to a larger disk."
        )
