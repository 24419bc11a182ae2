"""Upgrading a project's copy of LAT, as a Git merge.

The project's history has a base commit with the files as LAT wrote them. The installed version's files are committed
on top of that base, and merged. So Git sees LAT's changes on one side, and the user's on the other.
"""

import tempfile
from pathlib import Path

from ruamel.yaml import YAML

from ..runtime.console import say
from ..runtime.errors import LatError, some
from .git import git
from .locations import ROOT
from .moved_imports import Definitions, update_imports
from .params import PARAMS
from .project import BASE_TRAILER, SOURCE_FOLDERS, OwnData, base_message, write_project_files

# LAT 0.2.0 wrote no trailer, so its base commit is recognised by the Git hashes of its source folders.
SOURCE_TREES_0_2_0 = [
    "3f044a66901e0a719caa2e1cbb4a6b7354969459",
    "fbf7f8d1c905bed17b8f8b22cc9e99cfc1f513fe",
    "a8e49726e4667645881803a27d97097b7891e5f3",
]


def upgrade_project(project: Path) -> None:
    if project == ROOT:
        raise LatError(
            f"The running LAT is {project} itself. Use the installed `lat` command, or in a clone `git pull`."
        )
    base = _find_base(project)
    if changed := git(project, "diff", "--name-only", "HEAD").splitlines():
        raise LatError(f"Commit your changes first, so that the upgrade can merge them: {some(changed)}.")
    new = _commit_installed_files(project, base)
    if not new:
        say(f"{project} already has the installed version's files.")
        return

    merge = ["merge", "--no-ff", "--no-commit", "--strategy-option=find-renames=30%", new]
    output = git(project, "-c", "merge.directoryRenames=false", *merge, check=False)
    if not git(project, "rev-parse", "--quiet", "--verify", "MERGE_HEAD", check=False):
        git(project, *merge)  # it refused to start, as when an untracked file is in the way. This raises its reason
    conflicts = git(project, "diff", "--name-only", "--diff-filter=U").splitlines()
    _update_imports(project, new, conflicts)
    if conflicts:
        raise LatError(
            f"Your edits conflict with the upgrade:\n{_conflict_lines(output)}\n"
            "Resolve them, then `git add` the files and `git commit`. To undo the upgrade, run `git merge --abort`."
        )
    git(project, "commit", "--message", "Upgrade LAT")
    say(f"Upgraded {project}. Read LAT's changelog, then run `dvc repro`.")


def _conflict_lines(merge_output: str) -> str:
    return "\n".join(f"  {line}" for line in merge_output.splitlines() if line.startswith("CONFLICT"))


def _find_base(project: Path) -> str:
    """The latest commit that holds LAT's files with no edits. One that was amended does not count."""
    fields = f"--format=%H %T %(trailers:key={BASE_TRAILER},valueonly,separator=%x20)"
    for line in git(project, "log", "--topo-order", fields, f"--grep=^{BASE_TRAILER}: ").splitlines():
        commit, tree, *recorded = line.split()
        if recorded == [tree]:
            return commit
    for commit in git(project, "rev-list", "--max-parents=0", "HEAD").split():
        trees = git(project, "rev-parse", *(f"{commit}:{folder}" for folder in SOURCE_FOLDERS), check=False)
        if trees.split() == SOURCE_TREES_0_2_0:
            return commit
    raise LatError(
        f"The Git history of {project} lacks the commit that `lat init` made, so your edits can't be told from LAT's "
        "files. Start a new project, and copy your edits into it."
    )


def _commit_installed_files(project: Path, base: str) -> str | None:
    """Commits them on top of `base`, without touching the project's files. None if they equal the base's."""
    params = YAML(typ="safe").load(git(project, "show", f"{base}:./{PARAMS}"))
    # The base has the data that `lat init --data` selected. Without it here, the merge would remove that entry.
    selected = OwnData(params["datasets"][params["dataset"]], params["train"], params["features"], params["words"])
    data = None if params["dataset"] == "demo" else selected
    with tempfile.TemporaryDirectory() as scratch:
        write_project_files(files := Path(scratch, "files"), data)
        environment = {
            "GIT_DIR": git(project, "rev-parse", "--absolute-git-dir"),
            "GIT_WORK_TREE": str(files),
            "GIT_INDEX_FILE": str(Path(scratch, "index")),
        }
        git(files, "add", "--all", "--force", environment=environment)
        tree = git(files, "write-tree", environment=environment)
    if tree == git(project, "rev-parse", f"{base}^{{tree}}"):
        return None
    return git(project, "commit-tree", tree, "-p", base, "-m", base_message(tree))


def _update_imports(project: Path, new: str, conflicts: list[str]) -> None:
    """Points the imports in the user's own and edited files to wherever those names are now."""
    edited = git(project, "diff", "--name-only", "--diff-filter=AM", "--no-renames", new, "--", "*.py").splitlines()
    # Files that Git does not track yet are the user's too.
    untracked = git(project, "ls-files", "--others", "--exclude-standard", "--", *SOURCE_FOLDERS).splitlines()
    definitions = Definitions(project)
    for name in dict.fromkeys([*edited, *untracked]):
        if name.endswith(".py") and name not in conflicts and update_imports(project, name, definitions):
            say(f"Updated the imports of {name}.")
            if name in edited:
                git(project, "add", "--", name)
