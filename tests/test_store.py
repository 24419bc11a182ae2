import json
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from standins import CLASSES, random_regions

from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store import writing
from lat.pipeline.store.regions import RegionStore, gather_regions, write_regions
from lat.pipeline.store.summary import summarise

COUNTS = st.lists(st.integers(0, 9), min_size=1, max_size=12)


def write(path, counts, chunk_bytes=100, prefix="é image ", total_known=True):
    random = np.random.default_rng(len(counts))
    regions = {f"{prefix}{index}": random_regions(random, count) for index, count in enumerate(counts)}
    with patch.multiple(writing, CHUNK_BYTES=chunk_bytes, OPEN_ENDED_CHUNK_BYTES=chunk_bytes):
        images = ((name, random.bytes(32).hex(), each) for name, each in regions.items())
        write_regions(path, images, {"classes": CLASSES}, sum(counts) if total_known else None)
    return regions


def assert_holds(path, regions):
    """By Zarr's own reading, and by ours."""
    group, store = zarr.open(path, mode="r"), RegionStore(path)
    offsets = group["offsets"][:]
    assert group["name"][:].tolist() == list(regions)
    assert group["V"].shape[0] == sum(len(each.boxes) for each in regions.values())
    for row, (name, wanted) in enumerate(regions.items()):
        assert store[name].size == wanted.size
        for array, field in {"V": "features", "B": "boxes", "label": "labels", "score": "scores"}.items():
            for found in (group[array][offsets[row] : offsets[row + 1]], getattr(store[name], field)):
                np.testing.assert_array_equal(found, getattr(wanted, field), strict=True)


@given(COUNTS, st.sampled_from([60, 200, 10**6]), st.booleans())
def test_zarr_and_the_mapped_reader_give_what_was_written(counts, chunk_bytes, total_known):
    with tempfile.TemporaryDirectory() as folder:
        regions = write(Path(folder, "s"), counts, chunk_bytes, total_known=total_known)
        assert_holds(Path(folder, "s"), regions)
        rows = np.random.default_rng(0).permutation(len(counts))
        padded = RegionStore(Path(folder, "s")).padded("V", rows)
        assert padded.shape[1] == max(*counts, 1)
        for image, row in zip(padded, rows, strict=True):
            np.testing.assert_array_equal(image[: counts[row]], [*regions.values()][row].features)
            assert not image[counts[row] :].any()


@given(COUNTS, COUNTS, st.randoms())
def test_gathering_from_several_stores(first, second, random):
    with tempfile.TemporaryDirectory() as folder, patch.object(writing, "CHUNK_BYTES", 150):
        regions = write(Path(folder, "a"), first, prefix="a") | write(Path(folder, "b"), second, prefix="b")
        stores = {key: RegionStore(Path(folder, key)) for key in "ab"}
        names = random.sample(list(regions), random.randint(1, len(regions)))
        origins = [(stores[name[0]], int(name[1:])) for name in names]
        gather_regions(Path(folder, "c"), dict.fromkeys(names, "0" * 64), origins, {"classes": CLASSES})
        assert_holds(Path(folder, "c"), {name: regions[name] for name in names})


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [flip, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-3])])
def test_damage_to_any_file_is_an_error_that_names_the_store(tmp_path, damage):
    write(tmp_path / "whole", [3, 0, 9, 4])
    assert summarise(tmp_path / "whole")["regions"] == 16
    for index, file in enumerate(file for file in (tmp_path / "whole").rglob("*") if file.is_file()):
        copy = shutil.copytree(tmp_path / "whole", tmp_path / f"copy{index}")
        damage(copy / file.relative_to(tmp_path / "whole"))
        with pytest.raises(LatError, match=f"copy{index}"):
            summarise(copy)


def test_swapped_chunks_are_caught_when_first_read(tmp_path):
    write(tmp_path / "s", [8, 8])
    shutil.copyfile(tmp_path / "s/V/c/0/0", tmp_path / "s/V/c/1/0")  # its own CRC is right
    store = RegionStore(tmp_path / "s")
    assert len(store["é image 0"].features) == 8
    with pytest.raises(LatError, match="V/c/1/0 fails its checksum"):
        store["é image 1"]


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    write(tmp_path / "s", [1])
    metadata = json.loads((tmp_path / "s/zarr.json").read_text())
    metadata["attributes"]["format_version"] += 1
    (tmp_path / "s/zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(LatError, match="Upgrade"):
        RegionStore(tmp_path / "s")


def test_only_our_own_store_is_replaced(tmp_path):
    write(tmp_path / "s", [1])
    assert_holds(tmp_path / "s", write(tmp_path / "s", [2, 3]))
    zarr.create_group(tmp_path / "theirs")
    (tmp_path / "s/notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "theirs", tmp_path / "s", tmp_path / "s/notes.txt"):
        with pytest.raises(LatError):
            write(path, [1])
    assert (tmp_path / "s/notes.txt").read_text() == "mine"
