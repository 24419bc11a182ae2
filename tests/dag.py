"""Driving a real project with real DVC."""

import atexit
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "HF_HUB_OFFLINE": "1",
    **{f"GIT_{role}_NAME": "Tests" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "tests@localhost" for role in ("AUTHOR", "COMMITTER")},
}


@cache
def warm_python_folder():
    """A folder with a `python` that runs through warm_python.py. Its server stops when the tests do."""
    folder, script = Path(tempfile.mkdtemp()), Path(__file__).with_name("warm_python.py")
    command = [sys.executable, str(script), str(folder / "socket")]
    server = subprocess.Popen(command, env=os.environ | ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.kill)
    assert server.stdout.readline() == b"ready\n"
    (folder / "python").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    (folder / "python").chmod(0o755)
    return folder


class Project:
    def __init__(self, path, warm=True):
        """Without `warm`, DVC starts a new Python for each stage, as it does for users."""
        self.path, self.warm = path, warm

    def run(self, *command, fails=False):
        environment = os.environ | ENVIRONMENT
        if self.warm and command[0] == "dvc":
            environment["PATH"] = f"{warm_python_folder()}{os.pathsep}{environment['PATH']}"
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path,
            env=environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert bool(done.returncode) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def stages_run(self, *command):
        """The stages that really ran, without the two that only write hashes. No run may print a warning."""
        output = self.run("dvc", *(command or ["repro"]))
        assert "warning" not in output.lower(), output
        return [name for name in re.findall(r"Running stage '(.+)'", output) if name not in ("check", "fetch")]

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
