"""`python -m lat`: the `lat` command on the current project's own copy of the code."""

from .stages.cli import main

if __name__ == "__main__":
    main()
