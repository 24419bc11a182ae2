"""The processor time and peak memory of the `prepare` stage on a large generated table."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Literal

from ..pipeline.io.files import write_json
from ..pipeline.io.hashing import hash_json
from ..stages.command import run_stage

ROWS_PER_IMAGE = 10


def generate_rows(count: int) -> Iterator[dict[str, str]]:
    """Nearly every question is different, so that no cache of tokens helps."""
    random, words = Random(0), [f"word{number}" for number in range(15_000)]
    for number in range(count):
        question, answer = " ".join(random.choices(words, k=6)), random.choice(words)
        if number % 10 == 0:
            question, answer = f"How many {question}", str(random.randrange(8))
        yield {"image": f"{number // ROWS_PER_IMAGE}.jpg", "question": f"{question}?", "answer": answer}


def time_prepare(rows: int = 1_000_000, table: Literal["csv", "jsonl"] = "csv") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with (folder / f"questions.{table}").open("w", newline="") as file:
            if table == "csv":
                writer = csv.DictWriter(file, ["image", "question", "answer"])
                writer.writeheader()
                writer.writerows(generate_rows(rows))
            else:
                file.writelines(f"{json.dumps(row)}\n" for row in generate_rows(rows))
        # The stage gets the images' hashes from `fetch`, and opens no image.
        names = [f"questions.{table}", *(f"images/{number}.jpg" for number in range(rows // ROWS_PER_IMAGE + 1))]
        write_json(folder / "files.json", {"files": {name: hash_json(name) for name in names}})
        entry = {"source": "pipeline/datasets/sheet_folder.py", "path": scratch}
        write_json(folder / "params.yaml", {"datasets": {"large": entry}})

        command = [sys.executable, "-m", "lat.stages.prepare", "large", "files.json", "tables"]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
        seconds = usage.ru_utime + usage.ru_stime
        print(f"{rows:,} rows: {seconds:.1f} s, {usage.ru_maxrss / 2**20:.2f} GiB at most, exit status {status}")


if __name__ == "__main__":
    run_stage(time_prepare)
