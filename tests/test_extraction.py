"""The job around the detector: the cluster, the pool and the `lat` commands."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from lat.pipeline.config.params import parse_entry
from lat.pipeline.config.settings import ClusterSettings
from lat.pipeline.extraction import job
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.feature_cache import feature_caches
from lat.pipeline.training.resuming import Progress, StateFile


@pytest.fixture
def run(tmp_path, pool, photos, detector_values, capsys):
    """Extracts `photos`. Gives the store, and how many images went through the detector."""

    def extract(out="store", workers=1, **changes):
        settings = parse_entry("detectors", "test", detector_values | changes)
        capsys.readouterr()
        store = job.extract(photos, job.find_images(photos), settings, ClusterSettings(workers=workers), tmp_path / out)
        return store, int(capsys.readouterr().err.split(" to extract")[0].split()[-1])

    return extract


def lat(*arguments):
    return subprocess.run([sys.executable, "-m", "lat", *map(str, arguments)], capture_output=True, text=True)


def test_only_new_content_or_settings_are_extracted(run, photos):
    first, extracted = run()
    landscape = first["landscape.png"]
    assert (extracted, run("again")[1], run("again")[0].digest) == (3, 0, first.digest)

    (photos / "nested dir").mkdir()
    shutil.copy(photos / "landscape.png", photos / "nested dir/côpy.v2.PNG")
    Image.open(photos / "portrait.png").save(photos / "portrait.jpg")
    Image.open(photos / "grey.png").rotate(90).save(photos / "grey.png")
    grown, extracted = run("grown")
    assert (extracted, len(grown)) == (2, 5)
    np.testing.assert_array_equal(grown["nested dir/côpy.v2.PNG"].features, landscape.features)
    assert not np.array_equal(grown["grey.png"].features, first["grey.png"].features)
    assert run(max_regions=2)[1] == 4


def test_images_without_regions_keep_their_rows(run):
    store, _ = run(threshold=1.0)
    assert store.offsets.tolist() == [0, 0, 0, 0]
    assert store["grey.png"].features.shape == (0, 96)


def test_worker_processes_give_the_same_store(run, pool, monkeypatch):
    monkeypatch.setitem(job.IMAGES_PER_PART, "cpu", 1)
    one, _ = run("one")
    shutil.rmtree(pool)
    two, extracted = run("two", workers=2)
    assert (extracted, two.names) == (3, one.names)
    np.testing.assert_allclose(two.read("V"), one.read("V"), atol=0.01)
    np.testing.assert_allclose(two.read("B"), one.read("B"), atol=0.01)


def test_unreadable_images_are_all_named_and_the_rest_is_kept(run, photos, tmp_path):
    (photos / "text.jpg").write_text("no picture")
    (photos / "cut.png").write_bytes((photos / "grey.png").read_bytes()[:3000])
    with pytest.raises(LatError, match=r"(?s)2 of the images.*cut\.png.*text\.jpg"):
        run()
    assert not (tmp_path / "store").exists()
    (photos / "text.jpg").unlink()
    (photos / "cut.png").unlink()
    assert run()[1] == 0


def test_damage_that_reaches_the_pool_through_a_link_is_not_reused(run):
    store, _ = run()
    with (store.path / "V/c/0/0").open("r+b") as chunk:
        chunk.write(b"damage")
    rebuilt, extracted = run()
    rebuilt.verify()
    assert (extracted, rebuilt.digest) == (3, store.digest)


def test_pruning_keeps_what_a_store_links_to(run):
    kept, dropped = run("kept")[0], run("dropped", max_regions=2)[0]
    assert (kept.path / "V/c/0/0").stat().st_nlink == 2
    shutil.rmtree(dropped.path)
    for pool in feature_caches():
        list(pool.prune())
    assert (run("kept")[1], run("dropped", max_regions=2)[1]) == (0, 3)


def test_extract_and_inspect_commands(tmp_path, pool, photos, detector_values):
    changes = [f"--set={name}={value}" for name, value in detector_values.items()]
    assert lat("extract", photos, "--out", tmp_path / "s", *changes).returncode == 0
    summary = json.loads(lat("inspect", tmp_path / "s", "--json").stdout)
    assert (summary["images"], summary["regions"]) == (3, 12)
    assert summary["provenance"]["settings"]["max_regions"] == 4

    (tmp_path / "s/B/c/0/0").unlink()
    for arguments, message in [
        (["inspect", tmp_path / "s"], "B/c/0/0 is missing"),
        (["extract", photos, "--out", photos], "not a LAT store"),
        (["extract", photos, "--out", tmp_path / "t", "--features", "dert"], "Valid choices: detr,"),
        (["extract", tmp_path / "nowhere", "--out", tmp_path / "t"], "not a folder"),
    ]:
        failed = lat(*arguments)
        assert (failed.returncode, failed.stdout) == (1, "")
        assert message in failed.stderr
        assert "Traceback" not in failed.stderr


def test_precisions_never_share_a_store(run, photos, monkeypatch):
    assert run(precision="float32")[1] == 3
    Image.open(photos / "grey.png").rotate(90).save(photos / "new.png")
    for dtype, extracted in ((torch.float32, 1), (torch.bfloat16, 4)):
        monkeypatch.setattr(job, "describe_hardware", lambda dtype=dtype: ("cpu", dtype))
        store, count = run(precision="auto")
        (computed_with,) = store.provenance["computed_with"]
        assert (count, str(dtype).removeprefix("torch.") in computed_with) == (extracted, True)


def test_moved_weights_extract_nothing_again(run, detector_values, tmp_path):
    run()
    moved = str(shutil.copytree(detector_values["weights"], tmp_path / "moved"))
    store, extracted = run(weights=moved)
    assert (extracted, store.provenance["settings"]["weights"]) == (0, moved)


def test_the_prune_command_removes_only_what_lat_wrote_and_nothing_uses(run, pool):
    shutil.rmtree((store := run()[0]).path)
    model = torch.nn.Linear(1, 1)
    running, stopped = (StateFile(name, model, torch.optim.SGD(model.parameters()), 0) for name in "ab")
    with stopped.in_use():
        stopped.save(Progress())
    (cached,) = pool.glob("regions/*/whole-*")
    own = [pool / "training/notes.txt", pool / "training/best.pt", cached.parent / "mine.zarr" / store.path.name]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    with running.in_use():
        running.save(Progress())
        output = lat("cache", "--prune").stdout
    assert re.findall(r"Removed (\S+)", output) == [str(cached), str(stopped.path)]
    assert [path.exists() for path in (*own, running.path, stopped.path, cached)] == [True] * 4 + [False] * 2
