"""Driving a real project with real DVC."""

import os
import re
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "HF_HUB_OFFLINE": "1",
    **{f"GIT_{role}_NAME": "Tests" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "tests@localhost" for role in ("AUTHOR", "COMMITTER")},
}


class Project:
    def __init__(self, path):
        self.path = path

    def run(self, *command, fails=False):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path,
            env=os.environ | ENVIRONMENT,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert bool(done.returncode) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def stages_run(self, *command):
        """The stages that really ran, without the quick check. No run may print a warning."""
        output = self.run("dvc", *(command or ["repro"]))
        assert "warning" not in output.lower(), output
        return [name for name in re.findall(r"Running stage '(?:data/dvc\.yaml:)?(.+)'", output) if name != "check"]

    def set(self, changes):
        yaml = YAML()
        params = yaml.load(self.path / "params.yaml")
        for key, value in changes.items():
            *parents, last = key.split(".")
            section = params
            for parent in parents:
                section = section[parent]
            section[last] = value
        yaml.dump(params, self.path / "params.yaml")

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--allow-empty", "--message", "Step")
