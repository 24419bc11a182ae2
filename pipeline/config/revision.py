"""The commit that a result came from."""

import subprocess

INPUTS = ["models", "pipeline", "stages", "params.yaml", "data/sources.yaml", "tables/papers.yaml"]


def revision() -> str:
    """With `+edits` if code or settings differ from it."""
    commit, edits = (
        subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()
        for arguments in (["rev-parse", "--verify", "--quiet", "HEAD"], ["status", "--porcelain", "--", *INPUTS])
    )
    return (commit or "none") + "+edits" * bool(edits)
