"""Writing a folder so that it appears complete or not at all."""

import errno
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..runtime.errors import LatError
from .locks import is_in_use, marked_in_use

STAGING_NAME = re.compile(r"\.writing-[a-z0-9_]{8,32}")
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a hidden path at which to build a folder. It replaces `target` when the block ends without an error."""
    place = target.resolve()
    staging = place.with_name(f".writing-{uuid.uuid4().hex}")
    remove_abandoned(place.parent)
    try:
        with marked_in_use(_lock_path(staging)):
            try:
                staging.mkdir()
                yield staging / "new"
                if place.exists():
                    (staging / "replaced").mkdir()
                    place.rename(staging / "replaced" / place.name)
                (staging / "new").rename(place)
            finally:
                _remove(staging)
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        raise LatError(f"{target} could not be written: {error.strerror}. Free some space, and run again.") from None


def check_unused(out: Path) -> None:
    """For a path that the user gives, which `staged` would otherwise replace."""
    is_empty_folder = out.is_dir() and not any(out.iterdir())
    if out.exists() and not is_empty_folder:
        raise LatError(f"{out} exists. Choose another path, or remove it.")


def remove_abandoned(folder: Path) -> None:
    """Removes the half-written folders that killed runs left in `folder`."""
    for staging in folder.glob(".writing-*"):
        if STAGING_NAME.fullmatch(staging.name) and not is_in_use(_lock_path(staging)):
            contents = {path.name for path in staging.glob("*")}
            if contents <= {"new", "replaced"}:
                _remove(staging)
                _lock_path(staging).unlink(missing_ok=True)


def _lock_path(staging: Path) -> Path:
    return staging.with_name(f"{staging.name}.lock")


def _remove(staging: Path) -> None:
    """If the run stopped after moving the old folder aside and before replacing it, the old folder is put back."""
    if (staging / "new").exists():
        for old in staging.glob("replaced/*"):
            if not staging.with_name(old.name).exists():
                old.rename(staging.with_name(old.name))
    shutil.rmtree(staging, ignore_errors=True)
