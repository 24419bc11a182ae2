"""Running Git."""

import os
import shutil
import subprocess
from pathlib import Path

from ..runtime.errors import LatError

# The files that decide a result, apart from the data.
INPUTS = ["models", "pipeline", "stages", "params.yaml", "data/sources.yaml", "tables/papers.yaml"]


def git(folder: Path, *arguments: str, check: bool = True, environment: dict[str, str] | None = None) -> str:
    """The command's output. Without `check`, a failure gives what it printed to stdout, which is usually nothing."""
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=os.environ | (environment or {}), capture_output=True, text=True
    )
    if check and done.returncode:
        raise LatError(f"`git {arguments[0]}` failed in {folder}: {(done.stderr or done.stdout).strip()}")
    return done.stdout.strip()


def revision() -> str:
    """The current commit, with `+edits` if the code or the settings differ from it."""
    if not shutil.which("git"):
        return "none"
    commit = git(Path(), "rev-parse", "--verify", "--quiet", "HEAD", check=False)
    edits = git(Path(), "--no-optional-locks", "status", "--porcelain", "--", *INPUTS, check=False)
    return (commit or "none") + ("+edits" if edits else "")
