"""Lock files that tell a running process's files from those that a killed one left behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def marked_in_use(lock_path: Path) -> Iterator[None]:
    """The operating system releases the lock if this process is killed. No other process may use the same path."""
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(lock_path):
            yield
    finally:
        lock_path.unlink(missing_ok=True)


def is_in_use(lock_path: Path) -> bool:
    """Whether a running process holds the lock."""
    if not lock_path.exists():
        return False
    try:
        with FileLock(lock_path, blocking=False):
            return False
    except (Timeout, PermissionError):  # the second means that it is another user's
        return True
