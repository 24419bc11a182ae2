"""Real kills, full disks and dead workers, each followed by the same result as an unbroken run."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import miniature
import psutil
import pytest
import torch
from dag import ENVIRONMENT, Project

from lat.pipeline.store.base import Store

IMAGES = 112  # seven parts
ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # so that every kind of worker rounds alike


def start(*command, cwd=None, **options):
    environment = os.environ | ENVIRONMENT | ONE_THREAD
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return psutil.Popen(list(map(str, command)), cwd=cwd, env=environment, **pipes, **options)


def finish(process, fails=False):
    output = process.communicate(timeout=300)[0]
    assert (bool(process.returncode), "Traceback" in output) == (fails, False), output
    return output


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.005)
    return found


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for each in (*process.children(recursive=True), process):
            each.kill()
    process.communicate()


def are_gone(processes):
    alive = psutil.wait_procs(processes, timeout=10)[1]
    return all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for number in range(IMAGES):
        (folder / f"{number}.jpg").write_bytes(miniature.picture(number))
    return folder


@pytest.fixture(scope="module")
def extracting(images, weights):
    def command(out, *options, folder=images):
        settings = [f"-Sbackbone={weights / 'backbone'}", "-Scells=7", "-Sside=448", "-Sprecision=float32"]
        return "lat", "extract", folder, "--features=grid", *settings, "--out", out, *options

    return command


@pytest.fixture(scope="module")
def unbroken(extracting, tmp_path_factory):
    finish(start(*extracting(out := tmp_path_factory.mktemp("unbroken") / "store")))
    return Store(out).digest


def parts(pool):
    return list(pool.glob("regions/*/part-*"))


def test_extraction_continues_after_a_kill(extracting, unbroken, pool, tmp_path):
    process = start(*extracting(out := tmp_path / "store"))
    wait_for(lambda: parts(pool), process)
    kill(process)
    assert not out.exists()
    assert 0 < int(re.search(r"(\d+) to extract", finish(start(*extracting(out))))[1]) < IMAGES
    assert Store(out).digest == unbroken


def test_extraction_continues_after_a_full_disk(extracting, unbroken, pool, tmp_path):
    def small_disk():  # a part fits, and the whole store does not
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19))

    assert "Free some space" in finish(start(*extracting(out := tmp_path / "store"), preexec_fn=small_disk), fails=True)
    assert " 0 to extract" in finish(start(*extracting(out)))
    assert Store(out).digest == unbroken


def test_a_local_worker_may_die_and_all_listen_on_loopback(extracting, unbroken, pool, tmp_path):
    process = start(*extracting(out := tmp_path / "store", "--workers=2"))
    wait_for(lambda: parts(pool), process)
    family = process.children(recursive=True)
    listening = [each for member in (process, *family) for each in member.net_connections() if each.status == "LISTEN"]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    next(member for member in family if member.net_connections()).kill()
    finish(process)
    assert Store(out).digest == unbroken
    assert are_gone(family)


def test_an_error_in_a_worker_ends_the_run_with_its_message(extracting, weights, pool, tmp_path):
    shutil.copytree(weights / "backbone", tmp_path / "bad")
    (tmp_path / "bad/model.safetensors").write_bytes(b"no weights")
    process = start(*extracting(tmp_path / "store", "--workers=2", f"-Sbackbone={tmp_path / 'bad'}"))
    family = wait_for(lambda: len(found := process.children(recursive=True)) > 2 and found, process)
    assert "does not load as a timm backbone" in finish(process, fails=True)
    assert are_gone(family)


def test_two_runs_on_one_store_extract_once_and_leave_it_whole(extracting, unbroken, pool, tmp_path):
    both = [start(*extracting(tmp_path / "store")) for _ in range(2)]
    assert sorted(int(re.search(r"(\d+) to extract", finish(each))[1]) for each in both) == [0, IMAGES]
    (store := Store(tmp_path / "store")).verify()
    assert store.digest == unbroken


def test_a_scheduler_of_ones_own_with_a_worker_killed_midway(extracting, unbroken, pool, tmp_path):
    local, file = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"], tmp_path / "scheduler.json"
    with ExitStack() as stack:
        stack.callback(kill, scheduler := start("dask", "scheduler", *local, "--port=0", f"--scheduler-file={file}"))
        wait_for(lambda: file.is_file() and file.stat().st_size, scheduler)
        workers = [
            start("dask", "worker", *local, f"--scheduler-file={file}", "--no-nanny", "--nthreads=2") for _ in "ab"
        ]
        for worker in workers:
            stack.callback(kill, worker)
        process = start(
            *extracting(out := tmp_path / "store", f"--scheduler={json.loads(file.read_text())['address']}")
        )
        wait_for(lambda: parts(pool), process)
        workers[0].kill()
        finish(process)
        assert Store(out).digest == unbroken

        # The same worker takes another network for the next job, and refuses a project whose code it does not have.
        finish(start(*extracting(out, f"--scheduler={file}", "-Scells=1")))
        assert Store(out).read("offsets")[-1] == IMAGES
        Project(tmp_path).run("lat", "init", "project")
        with (tmp_path / "project/pipeline/detectors/grid.py").open("a") as source:
            source.write("torch.manual_seed(1)\n")
        edited = start(sys.executable, "-m", *extracting(out, f"--scheduler={file}"), cwd=tmp_path / "project")
        assert "has other LAT code" in finish(edited, fails=True)


@pytest.fixture(scope="module")
def project(images, weights, tmp_path_factory):
    """Its data has an unreadable image and a copy of it, which are left out."""
    top = tmp_path_factory.mktemp("training")
    data = shutil.copytree(images, top / "data")
    for name in ("cut.jpg", "cut again.jpg"):
        (data / name).write_bytes(miniature.picture(0)[:900])
    rows = [f"{n}.jpg,How many cats?,{n % 3},{('train', 'train', 'val', 'test')[n % 4]}\n" for n in range(IMAGES - 1)]
    rows += ["cut.jpg,How many?,1,test\n", "cut again.jpg,How many?,1,train\n"]
    rows += ["gone.jpg,How many?,1,train\n"] * 2
    (data / "questions.csv").write_text("image,question,answer,split\n" + "".join(rows))
    Project(top).run("lat", "init", "project", "--data", "data")
    project = Project(top / "project")
    model = {"like": "updn_lat_small", "width": 8, "epochs": 12, "batch_size": 11, "precision": "float32"}
    project.set({"features": "grid", "detectors.grid.backbone": str(weights / "backbone"), "detectors.grid.cells": 2})
    project.set({"words": "onehot_shared", "train": ["tiny"], "models.tiny": model, "cluster.save_seconds": 0})
    assert re.search(r"(?s)2 of the images.*cut again\.jpg.*cut\.jpg", project.run("dvc", "repro", fails=True))
    project.set({"datasets.data.skip_unreadable": True})
    project.stages_run()
    return project


def test_unreadable_images_that_are_left_out_are_in_the_metrics(project):
    metrics = json.loads((project.path / "results/tiny/metrics.json").read_text())
    assert (metrics["test"]["left_out"], "left_out" in metrics["val"]) == (
        {"examples": 1, "unreadable_image": 1},
        False,
    )
    assert metrics["test"]["left_out_of_training"] == {"examples": 3, "missing_image": 2, "unreadable_image": 1}
    report = (project.path / "report/scores.md").read_text()
    assert "tiny, test: Left out of scoring: 1 because the image can't be read" in report
    assert "Left out of training: 2 because the image is missing" in report


def training(project, out, **changes):
    project.set({f"models.tiny.{name}": value for name, value in ({"lr": 0.002, "processes": 1} | changes).items()})
    stores = "data/tables", "data/regions.zarr", "data/words.zarr"
    return start(sys.executable, "-m", "lat.stages.train", "tiny", *stores, out, cwd=project.path)


def outputs(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupt(process, out):
    wait_for(
        lambda: len([line for path in out.rglob("loss.tsv") for line in path.read_text().split("\n")]) > 4, process
    )
    family = process.children(recursive=True)
    process.kill()
    process.communicate()
    assert are_gone(family)
    assert not (out / "checkpoint").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="only a CPU repeats to the bit")
@pytest.mark.parametrize("processes", [1, 2])
def test_training_continues_after_a_kill_to_the_same_bits(project, pool, tmp_path, processes):
    finish(training(project, tmp_path / "unbroken", processes=processes))
    interrupt(training(project, out := tmp_path / "broken", processes=processes), out)
    shutil.rmtree(out)  # as DVC would
    assert "Continuing after step" in finish(training(project, out, processes=processes))
    assert outputs(out) == outputs(tmp_path / "unbroken")
    assert list(pool.glob("training/*")) == []


def test_changed_settings_or_a_damaged_state_never_continue(project, pool, tmp_path):
    interrupt(training(project, out := tmp_path / "out"), out)
    assert "Continuing" not in finish(training(project, out, lr=0.001))
    (state,) = pool.glob("training/*.pt")
    data = bytearray(state.read_bytes())
    data[len(data) // 2] ^= 1
    state.write_bytes(data)
    assert "starts again" in finish(training(project, out))


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="two processes need two GPUs, or none")
def test_divergence_under_ddp_is_one_plain_message(project, pool, tmp_path):
    output = finish(training(project, tmp_path, lr=1e30, processes=2), fails=True)
    assert re.search(r"step \d+ of epoch 1: training diverged", output)
