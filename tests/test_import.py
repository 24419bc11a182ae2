import contextlib
import gzip
import io
import os
import re
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from dag import Project
from hypothesis import given
from hypothesis import strategies as st
from standins import CLASSES, random_regions, tsv_line

import lat
from lat.pipeline.imports import job
from lat.pipeline.imports.tsv import read_tsv
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store import writing

RANDOM = np.random.default_rng(0)
IMAGES = {number: random_regions(RANDOM, count, width=9) for number, count in {42: 0, 7: 3, 1000: 5, 9: 1}.items()}
LINES = [tsv_line(number, regions) for number, regions in IMAGES.items()]
TEXT = "".join(LINES)


def run(folder, *files, **options):
    values = {"source": "", "files": [str(folder / name) for name in files]}
    values |= {key: str(folder / value) if key != "background" else value for key, value in options.items()}
    return job.import_features(job.ImportSettings.parse(values, ""), folder / "store")


def assert_holds(store, fields=("features", "boxes", "size")):
    assert len(store) == len(IMAGES)
    for number, wanted in IMAGES.items():
        for field in fields:
            np.testing.assert_array_equal(
                getattr(store[f"val/COCO_val2014_{number:012}.jpg"], field), getattr(wanted, field)
            )


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "files",
    [
        {"a.tsv": TEXT.encode()},
        {"a.tsv": TEXT.replace("\r\n", "\n").rstrip("\n").encode()},
        {"a.TSV": b"\xef\xbb\xbf" + TEXT.replace("\r\n", "\r\n\r\n").encode()},
        {"a.tsv": ("image_id\timage_w\timage_h\tnum_boxes\tboxes\tfeatures\n" + TEXT + LINES[1]).encode()},
        {"a.tsv": re.sub(r"\t([^\t]*)\t([^\t]*)\r\n", r"\tb'\1'\tb'\2'\r\n", TEXT).encode()},
        {"a.tsv.0": "".join(LINES[:2]).encode(), "a.tsv.1": "".join(LINES[2:]).encode()},
        {"a.tsv.gz": gzip.compress(TEXT.encode())},
        {
            "a.zip": zipped(
                {"d/": "", "d/a.tsv.0": LINES[0], "d/a.tsv.1": "".join(LINES[1:]), "README": "x", "m/._a.tsv": "x"}
            )
        },
    ],
)
def test_bottom_up_files(tmp_path, files, monkeypatch):
    monkeypatch.setattr(writing, "OPEN_ENDED_CHUNK_BYTES", 80)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    store = run(tmp_path, *files)
    assert_holds(store)
    assert (store.classes, store["7"].labels) == ([], None)


def test_lxmert_has_labels_and_the_height_first(tmp_path):
    lines = [tsv_line(f"COCO_val2014_{number:012}", regions, lxmert=True) for number, regions in IMAGES.items()]
    (tmp_path / "a.tsv").write_text("".join(lines))
    (tmp_path / "classes.txt").write_text("\n".join(CLASSES))
    (tmp_path / "attributes.txt").write_text("red\nblue")
    store = run(tmp_path, "a.tsv", classes="classes.txt", attributes="attributes.txt")
    assert_holds(store, ("features", "boxes", "size", "labels", "scores"))
    assert (store.classes, store.attributes) == (CLASSES, ["red", "blue"])
    assert store["1000"].attributes.tolist() == (IMAGES[1000].labels % 2).tolist()
    with pytest.raises(LatError, match=r"line \d.*`classes` has only 2 names"):
        run(tmp_path, "a.tsv", classes="attributes.txt")


@pytest.mark.parametrize("turned", [False, True])
def test_npz_in_either_orientation(tmp_path, turned):
    (tmp_path / "npz").mkdir()
    for number, each in IMAGES.items():
        arrays = {"x": each.features.T if turned else each.features, "bbox" if turned else "boxes": each.boxes}
        sizes = {"image_w": each.size[0], "image_h": each.size[1]}
        np.savez_compressed(tmp_path / f"npz/COCO_val2014_{number:012}.jpg.npz", **arrays, **sizes, info={"pickled": 1})
    assert_holds(run(tmp_path, "npz"))


@pytest.mark.parametrize("background", ["first", "last"])
def test_labels_are_recovered_from_the_classifier(tmp_path, background):
    weight, bias = RANDOM.normal(size=(6, 9)), np.array([0, 0.1, 0.2, 0, -1, 4])
    shift = int(background == "first")
    layer = {"weight": weight, "bias": bias}
    state = {f"roi_heads.box_predictor.cls_score.{key}": torch.tensor(np.roll(x, shift, 0)) for key, x in layer.items()}
    torch.save({"model": state}, tmp_path / "model.pth")
    (tmp_path / "a.tsv").write_text(TEXT)
    (tmp_path / "classes.txt").write_text("\n".join(CLASSES))
    options = {"classifier": "model.pth", "classes": "classes.txt"}
    found = run(tmp_path, "a.tsv", background=background, **options)["1000"]
    for vector, label, score in zip(IMAGES[1000].features, found.labels, found.scores, strict=True):
        odds = np.exp(weight @ vector + bias)
        assert (label, score) == (odds[:-1].argmax(), pytest.approx(odds[:-1].max() / odds.sum(), rel=1e-4))
    with pytest.raises(LatError, match=f"Set `background` to {background}"):
        run(tmp_path, "a.tsv", background={"first": "last", "last": "first"}[background], **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINES[2][:-9], "features"),
        (LINES[2].replace("\t5\t", "\t4\t"), "do not fit 4 boxes"),
        (LINES[2].replace("\t", ",", 1), "5 tab-separated columns"),
        (LINES[2][:-10] + "*" + LINES[2][-9:], "base64"),
        (tsv_line(1000, random_regions(RANDOM, 2, width=8)), "features' width"),
        (tsv_line("0007", IMAGES[1000]).replace("0007", "COCO_a1000_7", 1), "earlier row has the id 7"),
    ],
)
def test_a_damaged_row_is_named_by_file_line_and_id(tmp_path, line, message):
    (tmp_path / "a.tsv").write_text(LINES[0] + LINES[1] + line)
    with pytest.raises(LatError, match=rf"a\.tsv, line 3, image '.*1000.*{message}"):
        run(tmp_path, "a.tsv")
    assert [path.name for path in tmp_path.iterdir()] == ["a.tsv"]


@pytest.mark.parametrize("name", ["a.zip", "a.npz", "a.tsv.gz"])
def test_a_cut_archive_is_named(tmp_path, name):
    whole = gzip.compress(TEXT.encode()) if name.endswith("gz") else zipped({"a.tsv": TEXT})
    (tmp_path / name).write_bytes(whole[:-30])
    with pytest.raises(LatError, match=name):
        run(tmp_path, name)


@given(st.integers(0, len(TEXT)), st.integers(0, 40), st.binary(max_size=6))
def test_any_damage_is_a_message_or_sound_regions(start, cut, noise):
    data = TEXT.encode()[:start] + noise + TEXT.encode()[start + cut :]
    with contextlib.suppress(LatError):
        for row in read_tsv("a.tsv", io.BufferedReader(io.BytesIO(data)), lambda _: (9, 9)):
            assert np.isfinite(row.regions.features.astype(np.float16)).all()
            assert row.regions.boxes.shape == (len(row.regions.features), 4)


def test_genomes_image_is_never_served_cocos_features(tmp_path):
    (tmp_path / "coco.tsv").write_text(tsv_line(6, IMAGES[7]))
    (tmp_path / "genome.tsv").write_text(tsv_line(6, IMAGES[1000]))
    with pytest.raises(LatError, match=r"no image named VG_100K/6\.jpg.*genome_files"):
        run(tmp_path, "coco.tsv").rows(["VG_100K/6.jpg"])

    assert "2 images" in Project(tmp_path).run("lat", "import", "coco.tsv", "--genome", "genome.tsv", "--out", "both")
    store = lat.open_store(tmp_path / "both")
    names = ["COCO_val2014_000000000006.jpg", "6", "VG_100K/6.jpg", "genome_VG_100K_2/6.jpg"]
    assert [len(store[name].boxes) for name in names] == [3, 3, 5, 5]
    with pytest.raises(LatError, match="share an id"):
        store.check_distinct(["train/6.jpg", "test/6.jpg"])


def test_a_killed_import_leaves_nothing_once_another_has_run(tmp_path):
    def kill_midway(number):
        """The import reads from a pipe, so it stays in the middle of writing."""
        command = [sys.executable, "-m", "lat", "import", tmp_path / "pipe.tsv", "--out", tmp_path / "killed"]
        with subprocess.Popen(command) as process, (tmp_path / "pipe.tsv").open("w"):
            running = list(tmp_path.glob(".*"))
            assert_holds(run(tmp_path, "a.tsv"))
            assert list(tmp_path.glob(".*")) == running != []  # a running import's files are left alone
            process.send_signal(number)
            process.wait()

    (tmp_path / "a.tsv").write_text(TEXT)
    os.mkfifo(tmp_path / "pipe.tsv")
    kill_midway(signal.SIGTERM)
    assert list(tmp_path.glob(".*")) == []
    kill_midway(signal.SIGKILL)
    assert list(tmp_path.glob(".*")) != []
    run(tmp_path, "a.tsv")
    assert list(tmp_path.glob(".*")) == []
