"""Downloading and reading other projects' files."""

import hashlib
import os
import pickle
import time

import numpy as np
import pytest
import safetensors.torch
import torch

from lat.pipeline.io import hashing
from lat.pipeline.io.class_names import read_names
from lat.pipeline.io.downloads import fetch_file
from lat.pipeline.io.state_dicts import read_state_dict
from lat.pipeline.runtime.errors import LatError


def test_a_download_is_checked_and_cached(served):
    folder, address = served
    (folder / "model.pkl").write_bytes(b"weights")
    url = f"{address}/model.pkl#md5={hashlib.md5(b'weights').hexdigest()[:6]}"
    first = fetch_file(url, "weights")
    (folder / "model.pkl").unlink()
    assert (first.path.read_bytes(), fetch_file(url, "weights")) == (b"weights", first)


@pytest.mark.parametrize(
    ("name", "reason"), [("absent.pkl", "404"), ("model.pkl#md5=000000", "its md5 is"), ("quota.pkl", "web page")]
)
def test_a_failed_download_names_the_url_and_the_setting_and_keeps_nothing(served, pool, name, reason):
    folder, address = served
    (folder / "model.pkl").write_bytes(b"weights")
    (folder / "quota.pkl").write_text("<!DOCTYPE html><p>Too many users")
    with pytest.raises(LatError, match=f"(?s){address}/{name[:5]}.*{reason}.*`weights`"):
        fetch_file(f"{address}/{name}", "weights")
    assert [path for path in pool.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.pkl", lambda state, path: path.write_bytes(pickle.dumps({"model": {"w": state["w"].numpy()}}, 2))),
        ("b.pkl", lambda state, path: path.write_bytes(pickle.dumps({"model": {"w": state["w"].numpy()}}, 5))),
        ("c.pkl", lambda state, path: path.write_bytes(pickle.dumps({"model": state, "__author__": ""}))),
        ("d.pkl", lambda state, path: torch.save({"module.w": state["w"]}, path, _use_new_zipfile_serialization=False)),
        ("e.pth", lambda state, path: torch.save({"state_dict": state, "epoch": 3}, path)),
        ("f.safetensors", safetensors.torch.save_file),
    ],
)
def test_checkpoint_formats(tmp_path, name, save):
    state = {"w": torch.arange(6.0).view(2, 3)}
    save(state, tmp_path / name)
    torch.testing.assert_close(read_state_dict(tmp_path / name), state)


def test_a_pickle_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "odd.pkl").write_bytes(pickle.dumps({"model": {"w": np.ones(2), "x": Payload()}}))
    with pytest.raises(LatError, match="not a checkpoint of tensors alone"):
        read_state_dict(tmp_path / "odd.pkl")
    assert not (tmp_path / "ran").exists()


def test_name_lists(tmp_path):
    (tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbfcat \r\ntelevision,tv\r\n\r\n")
    assert read_names(tmp_path / "names.txt") == ["cat", "television,tv"]
    (tmp_path / "names.txt").write_text("cat\n\ndog")
    with pytest.raises(LatError, match="line 2 is empty"):
        read_names(tmp_path / "names.txt")


def test_a_cached_hash_follows_the_file_and_only_changed_files_are_read(tmp_path, pool, monkeypatch):
    monkeypatch.setattr(hashing, "FEW_BYTES", 1)
    monkeypatch.setattr(hashing, "SETTLED_NANOSECONDS", 0)
    read, hash_file = [], hashing.hash_file
    monkeypatch.setattr(hashing, "hash_file", lambda path: read.append(path.name) or hash_file(path))
    (folder := tmp_path / "folder").mkdir()
    (folder / "other").write_bytes(b"same")
    for content in (b"one", b"two"):
        (folder / "file").write_bytes(content)
        os.utime(folder / "file", (1, 1))  # the same size and time, as `cp -p` may leave them
        time.sleep(0.02)
        for _ in range(2):
            assert hashing.hash_path(folder)["file"] == hashlib.sha256(content).hexdigest()
    assert sorted(read) == ["file", "file", "other"]
