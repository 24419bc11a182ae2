"""`python -m lat`: the `lat` command on the current project's own copy of the code."""

from .stages.cli import app
from .stages.command import run_app

if __name__ == "__main__":
    run_app(app)
