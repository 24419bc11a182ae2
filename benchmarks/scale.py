"""The pipeline at the size of all of COCO and VQA v2, on generated data. It needs 20 GB of disk in a new folder."""

import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from ruamel.yaml import YAML

from ..stages.command import new_app, run_app

STORES = ["data/tables", "data/regions.zarr", "data/words.zarr"]
# Runs the real stage, and leaves it at the first optimiser step, when the weights, gradients and moments all exist.
FIRST_STEP = """
import os, psutil, runpy, torch
from torch.optim.optimizer import register_optimizer_step_post_hook
def leave(optimizer, *_):
    memory = psutil.Process().memory_info()
    model = 4 * sum(each.nbytes for each in optimizer.param_groups[0]["params"])
    private = memory.rss - memory.shared - model
    print(f"{private / 1e9:.2f} GB private, beyond {model / 1e9:.2f} GB of model", flush=True)
    os._exit(0)
register_optimizer_step_post_hook(leave)
runpy.run_module("lat.stages.train", run_name="__main__")
"""

app = new_app()


def jpeg(seed: int, side: int) -> bytes:
    pixels = np.random.default_rng(seed).integers(256, size=(12, 12, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((side, side)).save(data := io.BytesIO(), "JPEG")
    return data.getvalue()


def write_data(folder: Path, images: int, questions: int) -> None:
    """Every image is a copy of one, which is extracted once and stored for each."""
    (folder / "images").mkdir(parents=True)
    picture, random = jpeg(0, 64), np.random.default_rng(0)
    for number in range(images):
        (folder / f"images/{number}.jpg").write_bytes(picture)
    words, answers = random.zipf(1.3, (questions, 7)) % 15_000, random.zipf(1.2, (questions, 10)) % 30_000
    for split, numbers in (("train", range(questions * 2 // 3)), ("val", range(questions * 2 // 3, questions))):
        asked, annotations = [], []
        for number in numbers:
            key, counts = {"question_id": number, "image_id": number * images // questions}, number % 500 == 0
            given = ["2"] * 10 if counts else [f"answer {each}" for each in answers[number]]
            asked.append(key | {"question": "how many " * counts + " ".join(f"w{each}" for each in words[number])})
            annotations.append(
                key | {"answers": [{"answer": each} for each in given], "multiple_choice_answer": given[0]}
            )
        (folder / f"{split}_questions.json").write_text(json.dumps({"questions": asked}))
        (folder / f"{split}_annotations.json").write_text(json.dumps({"annotations": annotations}))


def timed(title: str, project: Path, *command: str) -> None:
    started = time.perf_counter()
    output = subprocess.run(command, cwd=project, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(f"{title}: {time.perf_counter() - started:.1f} s. {output.strip()}", flush=True)


@app.command()
def training(folder: Path, images: int = 123_000, questions: int = 650_000) -> None:
    """Times a `dvc repro` with nothing to do, and MCAN's start."""
    folder = folder.resolve()
    write_data(folder / "generated", images, questions)
    os.environ["LAT_CACHE"] = str(folder / "cache")
    subprocess.run(["lat", "init", project := folder / "project", "--data", folder / "generated"], check=True)
    chosen = {"features": "detr_36", "words": "onehot_shared", "train": ["count_question"]}
    YAML().dump(YAML().load(project / "params.yaml") | chosen, project / "params.yaml")
    timed("The first run", project, "sh", "-c", "dvc repro >&2")
    timed("Nothing to do", project, "dvc", "repro", "--quiet")
    timed("MCAN's first step", project, sys.executable, "-c", FIRST_STEP, "mcan", *STORES, "results/mcan")


@app.command()
def extraction(folder: Path) -> None:
    """Peak memory of `lat extract` with ResNet-50 on 500 and on 5,000 images, each giving 49 regions."""
    for count in (500, 5000):
        (images := folder / f"images{count}").mkdir(parents=True)
        for number in range(count):
            (images / f"{number}.jpg").write_bytes(jpeg(number, 256))
        command = ["lat", "extract", str(images), "--features=grid", "-Sside=224", f"--out={folder / f'{count}.zarr'}"]
        process = psutil.Popen(command, env=os.environ | {"LAT_CACHE": str(folder / f"cache{count}")})
        _, status, usage = os.wait4(process.pid, 0)
        print(f"{count:,} images: {usage.ru_maxrss / 2**20:.2f} GiB at most, exit status {status}", flush=True)


if __name__ == "__main__":
    run_app(app)
