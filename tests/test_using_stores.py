"""A store in other people's code: through a DataLoader, and exported."""

import base64
import csv
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from standins import CLASSES, random_regions
from torch.utils.data import ConcatDataset, DataLoader, Dataset, Subset

import lat
from lat.pipeline.imports.job import ImportSettings, import_features
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.export import export_store
from lat.pipeline.store.regions import write_regions

RANDOM = np.random.default_rng(2)
# Every id is also the position of another image.
COUNTS = {2: 3, 0: 6, 3: 0, 1: 2}
IMAGES = {f"val/COCO_val2014_{number:012}.jpg": random_regions(RANDOM, count) for number, count in COUNTS.items()}
NAMES = list(IMAGES)
LXMERT_ARRAYS = {3: np.int64, 4: np.float32, 5: np.int64, 6: np.float32, 8: np.float32, 9: np.float32}


def write(path, images):
    write_regions(path, ((name, "0" * 64, each) for name, each in images.items()), {"classes": CLASSES})
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("using") / "store", IMAGES)


def read_lxmert(path):
    rows = list(csv.reader(path.read_text().splitlines(), delimiter="\t"))
    for row in rows:
        for column, dtype in LXMERT_ARRAYS.items():
            row[column] = np.frombuffer(base64.b64decode(row[column]), dtype).reshape(int(row[7]), -1)
    return rows


def test_a_store_takes_ids_and_a_dataset_takes_positions(path):
    store, dataset = lat.open_store(path), lat.open_dataset(path)
    assert isinstance(dataset, Dataset)
    assert [store[number].name for number in COUNTS] == [image.name for image in store] == NAMES
    assert [image.name for image in dataset] == dataset.names == NAMES
    assert ConcatDataset([Subset(dataset, [3]), dataset])[0].name == NAMES[3]
    assert lat.open_dataset(path, [1, NAMES[0]]).names == [NAMES[3], NAMES[0]]
    assert (2 in store, NAMES[0] in store, 4 in store) == (True, True, False)
    for loaded, names in ((store, NAMES), (Subset(store, [3, 0]), [NAMES[3], NAMES[0]])):
        assert next(iter(DataLoader(loaded, batch_size=4, collate_fn=lat.collate)))["names"] == names
    with pytest.raises(TypeError, match="takes positions"):
        dataset["2"]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("start", "opening"), [(None, lat.open_dataset), ("fork", lat.open_store), ("spawn", lat.open_dataset)]
)
def test_batches_are_padded_and_masked(path, start, opening):
    workers = {"num_workers": 1, "multiprocessing_context": start} if start else {}
    seen = []
    for batch in DataLoader(opening(path), batch_size=3, shuffle=True, collate_fn=lat.collate, **workers):
        assert (batch["features"].dtype, batch["labels"].dtype) == (torch.float32, torch.int64)
        for row, name in enumerate(batch["names"]):
            seen.append(name)
            mask = batch["mask"][row]
            assert tuple(batch["sizes"][row]) == IMAGES[name].size
            for field in ("features", "boxes", "labels", "scores"):
                np.testing.assert_array_equal(batch[field][row][mask], getattr(IMAGES[name], field))
                assert not batch[field][row][~mask].any()
    assert sorted(seen) == sorted(NAMES)


def test_a_worker_is_not_sent_the_features(path):
    dataset = lat.open_dataset(path)
    features = dataset[1].features.tobytes()
    assert features not in pickle.dumps(dataset)


def test_opening_inspecting_exporting_and_importing_need_no_torch(path, tmp_path):
    script = f"""
import sys, lat
from lat.stages.cli import app
list(lat.open_store({str(path)!r}))
app(["inspect", {str(path)!r}], standalone_mode=False)
app(["export", {str(path)!r}, "--format", "tsv", "--out", {str(tmp_path / "a.tsv")!r}], standalone_mode=False)
app(["import", {str(tmp_path / "a.tsv")!r}, "--out", {str(tmp_path / "again")!r}], standalone_mode=False)
assert not {{"torch", "h5py"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    np.testing.assert_array_equal(lat.open_store(tmp_path / "again")[0].labels, IMAGES[NAMES[1]].labels)


def test_npz_has_the_arrays_of_openvqa_and_imagecaptioning(path, tmp_path, capsys):
    export_store(path, "npz", out := tmp_path / "out")
    for number, wanted in zip(COUNTS, IMAGES.values(), strict=True):
        file, features = np.load(out / f"{number}.npz"), wanted.features.astype(np.float32)
        assert (file["image_w"], file["image_h"]) == wanted.size
        if not len(features):
            assert file["feat"].tolist() == [[0] * 6]
            continue
        for found in (file["x"].T, file["feat"]):
            np.testing.assert_array_equal(found, features, strict=True)
        for found in (file["bbox"], np.load(out / f"box/{number}.npy")):
            np.testing.assert_array_equal(found, wanted.boxes, strict=True)
        np.testing.assert_array_equal(np.load(out / f"fc/{number}.npy"), features.mean(0))
    assert f"padded to 1 regions with zeros: {NAMES[2]}" in capsys.readouterr().err
    export_store(path, "npz", tmp_path / "half", only="x")
    assert "feat" not in np.load(tmp_path / "half/2.npz")


def test_tsv_has_lxmerts_columns_and_the_best_regions(path, tmp_path, capsys):
    export_store(path, "tsv", tmp_path / "a.tsv", region_count=3)
    for row, (name, wanted) in zip(read_lxmert(tmp_path / "a.tsv"), IMAGES.items(), strict=True):
        assert [*row[:3], row[7]] == [name[4:-4], str(wanted.size[1]), str(wanted.size[0]), "3"]
        kept = np.isin(wanted.scores, sorted(wanted.scores)[-3:])
        for column, field in {3: "labels", 4: "scores", 8: "boxes", 9: "features"}.items():
            np.testing.assert_array_equal(row[column][: kept.sum()].ravel(), getattr(wanted, field)[kept].ravel())
            assert not row[column][kept.sum() :].any()
    assert f"cut to 3 regions: {NAMES[1]}" in capsys.readouterr().err


@pytest.mark.parametrize("file_format", ["npz", "tsv"])
def test_an_export_invents_no_labels_and_imports_again(tmp_path, file_format):
    unlabelled = replace(IMAGES[NAMES[1]], labels=None, scores=None)
    export_store(write(tmp_path / "s", {"cat.v2.jpg": unlabelled}), file_format, tmp_path / "out")
    again = import_features(ImportSettings(source="", files=[str(tmp_path / "out")]), tmp_path / "again")["cat.v2"]
    np.testing.assert_array_equal(again.features, unlabelled.features)
    assert (again.labels, again.size) == (None, unlabelled.size)


def test_a_list_of_images_picks_orders_and_names_them(tmp_path):
    write(tmp_path / "s", {"train/1.jpg": IMAGES[NAMES[0]], "val/1.jpg": IMAGES[NAMES[1]], "7.jpg": IMAGES[NAMES[3]]})
    with pytest.raises(LatError, match=r"train/1\.jpg and val/1\.jpg would both be exported as 1"):
        export_store(tmp_path / "s", "npz", tmp_path / "out")
    (tmp_path / "list.txt").write_text("COCO_val2014_000000000007\nval/1.jpg\n")
    export_store(tmp_path / "s", "tsv", tmp_path / "out", tmp_path / "list.txt")
    assert [(row[0], row[7]) for row in read_lxmert(tmp_path / "out")] == [
        ("COCO_val2014_000000000007", "2"),
        ("1", "6"),
    ]


@pytest.mark.parametrize("file_format", ["npz", "tsv"])
def test_an_export_replaces_nothing_and_leaves_nothing_if_it_fails(path, tmp_path, file_format):
    (tmp_path / "2.npz").write_text("mine")
    for out in (tmp_path, tmp_path / "2.npz"):
        with pytest.raises(LatError, match="exists"):
            export_store(path, file_format, out)
    chunk = write(tmp_path / "damaged", IMAGES) / "V/c/0/0"
    chunk.write_bytes(chunk.read_bytes()[::-1])
    with pytest.raises(LatError, match="checksum"):
        export_store(tmp_path / "damaged", file_format, tmp_path / "out")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["2.npz", "damaged"]
    assert (tmp_path / "2.npz").read_text() == "mine"
