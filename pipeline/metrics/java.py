"""Running pycocoevalcap's Java programs, each under a time limit.

Its METEOR and SPICE classes wait for ever on a stalled program or download, so this file runs them as a script.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module

import psutil

STALLED_SECONDS = 20
START_SECONDS = {"tokenizer": 120, "meteor": 300, "spice": 1800}  # SPICE first downloads CoreNLP
SECONDS_PER_TEXT = {"tokenizer": 0.01, "meteor": 0.1, "spice": 1.0}

Captions = dict[int, list[str]]


class Unavailable(Exception):
    """Its message is the reason."""


def run(name: str, command: list[str], text: str, texts: int) -> str:
    """The command's output. No process outlives the call."""
    if not shutil.which("java"):
        raise Unavailable("Java is not installed")
    seconds = START_SECONDS[name] + SECONDS_PER_TEXT[name] * texts
    pipe = subprocess.PIPE
    try:
        with psutil.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace") as child:
            try:
                output, errors = child.communicate(text, seconds)
            finally:
                with suppress(psutil.NoSuchProcess):
                    for process in (*child.children(recursive=True), child):
                        process.kill()
    except subprocess.TimeoutExpired:
        raise Unavailable(f"it did not finish in {seconds:.0f} seconds") from None
    except OSError as error:
        raise Unavailable(f"it could not start: {error}") from None
    if child.returncode:
        raise Unavailable((errors.strip() or f"it exited with status {child.returncode}").splitlines()[-1])
    return output


def java_score(name: str, references: Captions, results: Captions) -> float:
    """`meteor` or `spice`, of tokenized captions."""
    command = [sys.executable, "-P", __file__, name]
    output = run(name, command, json.dumps([references, results]), sum(map(len, references.values())))
    return float(output.split()[-1])


def _score_in_child(name: str) -> None:
    socket.setdefaulttimeout(STALLED_SECONDS)
    references, results = json.load(sys.stdin)
    doing = "CoreNLP could not be downloaded" if name == "spice" else "Java did not start"
    try:
        with redirect_stdout(sys.stderr):
            scorer = getattr(import_module(f"pycocoevalcap.{name}.{name}"), name.capitalize())()
            doing = "its Java program failed"
            score = float(scorer.compute_score(references, results)[0])
            if not 0 <= score <= 1:
                raise ValueError(f"it gave {score}")
    except Exception as error:
        print(f"\n{doing}: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # after an error, METEOR's destructor waits for a lock that it holds
    print(f"\n{score}")


if __name__ == "__main__":
    _score_in_child(sys.argv[1])
