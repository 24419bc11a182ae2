"""Other projects' feature files, laid out as those projects' own scripts write them."""

import base64
import gzip
import io
import json
import pickle
import struct
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from PIL import Image
from standins import CLASSES, random_regions, tsv_line

import lat
from lat.pipeline.detectors.imported import Settings
from lat.pipeline.imports.job import ImportSettings, import_features
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.words import word2vec
from lat.pipeline.words.glove import Glove

RANDOM = np.random.default_rng(1)
IMAGES = {number: random_regions(RANDOM, count, width=7) for number, count in {41: 3, 2: 7, 100: 4}.items()}
SIZES = [{"id": number, "width": each.size[0], "height": each.size[1]} for number, each in IMAGES.items()]
WITH_SIZES = {"sizes": ["sizes.json"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("sizes.json").write_text(json.dumps({"images": SIZES}))
    Path("ids.txt").write_text("41\n2\n100\n")


def run(*files, **options):
    return import_features(ImportSettings.parse({"source": "", "files": list(files)} | options, ""), Path("store"))


def assert_holds(store, labelled=False):
    assert len(store) == len(IMAGES)
    for number, wanted in IMAGES.items():
        np.testing.assert_array_equal(store[number].features, wanted.features)
        np.testing.assert_allclose(store[number].boxes, wanted.boxes, atol=1e-4)
        assert store[number].size == wanted.size
        np.testing.assert_array_equal(store[number].labels, wanted.labels if labelled else None)


def encode(array):
    return base64.b64encode(array.astype(np.float32).tobytes()).decode()


def fractions(each):
    corners = each.boxes / np.float32(each.size * 2)
    return np.hstack([corners, corners[:, 2:] - corners[:, :2]])


def with_box(each):
    return np.hstack([each.features, fractions(each)])


def stacked(field, padding=0):
    arrays = [getattr(each, field) for each in IMAGES.values()]
    return np.stack([np.pad(each, ((0, 8 - len(each)), (0, 0)), constant_values=padding) for each in arrays])


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def cocobu():
    for kind in ("att", "box", "fc"):
        Path(f"in/cocobu_{kind}").mkdir()
    for number, each in IMAGES.items():
        np.savez_compressed(f"in/cocobu_att/{number}", feat=each.features)
        np.save(f"in/cocobu_box/{number}", each.boxes)
        np.save(f"in/cocobu_fc/{number}", each.features.mean(0))
    return WITH_SIZES


def vinvl():
    lines = [f"{number}\t{len(each.boxes)}\t{encode(with_box(each))}\n" for number, each in IMAGES.items()]
    Path("in/features.tsv").write_text("".join(lines))
    Path("in/hw.tsv").write_text("".join(f"{size['id']}\t{json.dumps([size])}\n" for size in SIZES))
    return {"sizes": ["in/hw.tsv"]}


def oscar_captioning():
    with Path("in/val.feature.tsv").open("w") as file:
        for number, each in IMAGES.items():
            cell = json.dumps({"num_boxes": len(each.boxes), "features": encode(with_box(each))})
            print(number, cell, sep="\t", file=file)
    return WITH_SIZES


def vinvl_predictions():
    with Path("in/predictions.tsv").open("w") as file:
        for number, each in IMAGES.items():
            objects = [
                {"rect": box.tolist(), "class": CLASSES[label], "conf": 0.5, "feature": encode(vector)}
                for box, label, vector in zip(each.boxes, each.labels, each.features, strict=True)
            ]
            print(number, json.dumps({"objects": objects, "relations": None}), sep="\t", file=file)
    Path("classes.txt").write_text("\n".join(CLASSES))
    return WITH_SIZES | {"classes": "classes.txt"}


def pth_per_image():
    for number, each in IMAGES.items():
        torch.save({"features": torch.tensor(each.features), "boxes": torch.tensor(each.boxes)}, f"in/{number}.pth")
    return WITH_SIZES


def murel():
    for number, each in IMAGES.items():
        arrays = {"pooled_feat": each.features, "rois": each.boxes, "norm_rois": fractions(each)[:, :4]}
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        torch.save(tensors, f"in/COCO_val2014_{number:012}.jpg.pth", _use_new_zipfile_serialization=False)
    return {}


def oscar_vqa():
    torch.save({number: torch.tensor(with_box(each)) for number, each in IMAGES.items()}, "in/val_img_frcnn_feats.pt")
    return WITH_SIZES


def hdf5_fixed():
    save_hdf5("in/val36.hdf5", image_features=stacked("features"), image_bb=stacked("boxes"))
    return WITH_SIZES | {"ids": ["ids.txt"]}


def ban_adaptive():
    images = IMAGES.values()
    save_hdf5(
        "in/val.hdf5",
        image_features=np.vstack([each.features for each in images]),
        image_bb=np.vstack([each.boxes for each in images]),
        spatial_features=np.vstack([fractions(each) for each in images]),
        pos_boxes=[[0, 3], [3, 10], [10, 14]],
    )
    Path("ids.json").write_text(json.dumps({100: 2, 41: 0, 2: 1}))
    return {"ids": ["ids.json"]}


def hdf5_with_regions_last():
    widths, heights = np.array([each.size for each in IMAGES.values()]).T
    features, boxes = (stacked(field).swapaxes(1, 2) for field in ("features", "boxes"))
    save_hdf5("in/a.h5", features=features, boxes=boxes, ids=list(IMAGES), widths=widths, heights=heights)
    return {}


def gqa():
    features, boxes = stacked("features", padding=1), stacked("boxes", padding=1)
    for part, rows in enumerate([slice(0, 2), slice(2, 3)]):
        save_hdf5(f"in/gqa_objects_{part}.h5", features=features[rows], bboxes=boxes[rows])
    info = {
        size["id"]: size | {"file": row // 2, "idx": row % 2, "objectsNum": len(IMAGES[size["id"]].boxes)}
        for row, size in enumerate(SIZES)
    }
    Path("in/info.json").write_text(json.dumps(info))
    return {"ids": ["in/info.json"], "sizes": ["in/info.json"]}


def vl_t5():
    with h5py.File("in/val2014_obj36.h5", "w") as file:
        for number, each in IMAGES.items():
            group = file.create_group(f"COCO_val2014_{number:012}")
            group.update(features=each.features, boxes=each.boxes, obj_id=each.labels, obj_conf=each.scores)
            group["img_w"], group["img_h"] = each.size
    return {}


def meshed_memory():
    names = [(number, field) for number in IMAGES for field in ("features", "boxes")]
    save_hdf5("in/detections.hdf5", **{f"{number}_{field}": getattr(IMAGES[number], field) for number, field in names})
    return WITH_SIZES


TSV_AND_PTH = [vinvl, oscar_captioning, vinvl_predictions, pth_per_image, murel, oscar_vqa]
HDF5 = [hdf5_fixed, ban_adaptive, hdf5_with_regions_last, gqa, vl_t5, meshed_memory]


@pytest.mark.parametrize("write", [cocobu, *TSV_AND_PTH, *HDF5])
def test_each_layout_gives_its_values(write):
    assert_holds(run("in", **write()), labelled=write in (vinvl_predictions, vl_t5))


@pytest.mark.parametrize("write", [cocobu, vinvl, pth_per_image, hdf5_fixed])
def test_a_missing_size_is_asked_for(write):
    options = write() | {"sizes": None}
    with pytest.raises(LatError, match="--sizes"):
        run("in", **options)


def test_cocobus_boxes_are_found_and_hashed_and_other_files_are_reported(capsys, pool):
    cocobu()
    run("in", **WITH_SIZES)
    assert "Skipping 3 files in in that are not feature files: cocobu_fc/100.npy" in capsys.readouterr().err
    assert_holds(run("in/cocobu_att", "in/cocobu_box", **WITH_SIZES))
    settings = Settings(source="pipeline/detectors/imported.py", files=["in/cocobu_att"], **WITH_SIZES)
    settings.build(Path("store"))
    np.save("in/cocobu_box/41", IMAGES[41].boxes / 2)
    settings.build(Path("store"))
    np.testing.assert_array_equal(lat.open_store("store")[41].boxes, IMAGES[41].boxes / 2)
    Path("in/cocobu_box/2.npy").unlink()
    with pytest.raises(LatError, match=r"cocobu_box/2\.npy, which is missing"):
        run("in", **WITH_SIZES)


def test_sizes_come_from_a_table_or_upright_images_or_are_the_same_for_all(capsys):
    cocobu()
    rows = [f"{size['height']};COCO_val2014_{size['id']:012}.jpg;{size['width']}" for size in SIZES]
    Path("sizes.csv").write_text("\n".join(["Height;file_name;Width", *rows]), encoding="utf-8-sig")
    assert_holds(run("in", sizes=["sizes.csv"]))
    Path("images").mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    for number, each in IMAGES.items():
        Image.new("RGB", each.size[::-1]).save(f"images/{number}.jpg", exif=turned)
    assert_holds(run("in", sizes=["images"]))
    assert "outside" not in capsys.readouterr().err
    assert run("in", sizes=["20x10"])[2].size == (20, 10)
    assert "Boxes reach far outside these images" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,width,height\n41,60,60\n", "no image with the id 100"),
        ("id,width,height\n100,60,60\n100,70,60\n", "several sizes"),
        ("id,w,h\n100,60,60\n", "a `width` and a `height`"),
    ],
)
def test_unusable_sizes_are_refused(table, message):
    cocobu()
    Path("sizes.csv").write_text(table)
    with pytest.raises(LatError, match=message):
        run("in", sizes=["sizes.csv"])


def test_genomes_features_never_get_the_size_of_cocos_image():
    cocobu()
    with pytest.raises(LatError, match="no image with the id genome/100"):
        run("in", genome_files=["in"], **WITH_SIZES)
    genome = [{"image_id": number, "url": f"x/VG_100K/{number}.jpg", "width": 500, "height": 400} for number in IMAGES]
    Path("image_data.json").write_text(json.dumps(genome))
    store = run("in", genome_files=["in"], sizes=["sizes.json", "image_data.json"])
    assert (store["41"].size, store["genome/41"].size) == (IMAGES[41].size, (500, 400))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "Give --ids"),
        ({"a.txt": b"41\n2\n"}, "has 3 images, and `ids` gives 2"),
        ({"a.json": b'{"41": 1, "2": 2, "100": 3}'}, "each row from 0 to 2"),
        ({"a.pkl": pickle.dumps({41: 0})}, "a Python pickle"),
        ({"a.txt": b"41\n2\n100", "b.txt": b"5"}, "none is left for b.txt"),
    ],
)
def test_ids_that_do_not_fit_are_refused(files, message):
    hdf5_fixed()
    for name, data in files.items():
        Path(name).write_bytes(data)
    with pytest.raises(LatError, match=message):
        run("in", ids=list(files), **WITH_SIZES)


class RunsCode:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


PICKLED_NPY = saved(lambda file: np.save(file, {"bbox": RunsCode()}))
PLAIN_NPY = saved(lambda file: np.save(file, IMAGES[41].features))
IN_FRACTIONS = {"feat": IMAGES[41].features, "boxes": fractions(IMAGES[41])[:, :4]}


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"41.npy": PLAIN_NPY, "41_info.npy": PICKLED_NPY}, r"MMF.*41_info\.npy, a pickle"),
        ({"41.npy": PLAIN_NPY}, "NumPy .npy file of one array"),
        ({"41.npz": PICKLED_NPY}, "a pickle inside"),
        ({"a.pkl": pickle.dumps(RunsCode())}, "a Python pickle"),
        ({"a.pth": pickle.dumps(RunsCode())}, "a Python pickle"),
        ({"a.pth": saved(lambda file: torch.save({"features": RunsCode()}, file))}, "not a PyTorch file of tensors"),
        ({"a.pth": saved(lambda file: torch.save({"conv.weight": torch.ones(2)}, file))}, r"It holds: conv\.weight"),
        ({"a.h5": saved(lambda file: save_hdf5(file, labels=[1]))}, "HDF5 file in a layout.*It holds: labels"),
        ({"a.h5": saved(lambda file: save_hdf5(file, labels=[1]))[:-99]}, "HDF5 file that can't be read"),
        ({"a.h5": b"<html>"}, "HTML"),
        ({"a.tar": tarfile.TarInfo("41.npz").tobuf()}, "a tar archive"),
        ({"data.mdb": bytes(16) + b"\xde\xc0\xef\xbe"}, "an LMDB database"),
        ({"a.tsv": b"version https://git-lfs.github.com/spec/v1\n"}, "Git LFS"),
        ({"a.tsv": b"id,feature\n1,2\n"}, "comma-separated"),
        ({"a.tsv": b"41\ta cat\n"}, "2 tab-separated columns that are not features"),
        ({"label.tsv": b'41\t[{"class": "cat"}]\n'}, "JSON with no features"),
        ({"a.tsv": f"41\t3\t{encode(IMAGES[41].features)}".encode()}, "last six values are not VinVL's box"),
        ({"41.npz": saved(lambda file: np.savez(file, **IN_FRACTIONS))}, "must be in pixels"),
        ({"a.tsv": tsv_line(41, IMAGES[41]).encode("utf-16")}, "UTF-16"),
        ({"vectors.bin": b"1 1\ncat \0\0\x80?"}, "word2vec"),
    ],
)
def test_other_formats_are_named_and_never_unpickled(files, message):
    for name, data in files.items():
        Path("in", name).write_bytes(data)
    for given in ("in", f"in/{next(iter(files))}"):
        with pytest.raises(LatError, match=message) as error:
            run(given, **WITH_SIZES)
        assert "damaged" not in str(error.value)
    assert not Path("ran").exists()


# The first vector's bytes are a digit, a newline and spaces, as in a text file.
VECTORS = {"the": struct.unpack("<2f", b"1\n  1 2 "), "café": (0.5, -2.0), "cat": (3.0, 4.0)}


def binary_word2vec(ending=b"\n"):
    entries = [*VECTORS.items(), ("cat", (9, 9))]
    return b"4 2\n" + b"".join(word.encode() + b" " + struct.pack("<2f", *vector) + ending for word, vector in entries)


@pytest.mark.parametrize(
    ("name", "data"), [("a.bin", binary_word2vec()), ("a.bin.gz", gzip.compress(binary_word2vec(b""), mtime=0))]
)
def test_binary_word2vec_gives_the_files_values(name, data, monkeypatch):
    monkeypatch.setattr(word2vec, "BLOCK_BYTES", 9)
    monkeypatch.setattr(word2vec, "MAX_TOKEN_BYTES", 8)
    Path(name).write_bytes(data)
    vectors = Glove(Path(name), 2).encode(["cat", "zebra", "the", "café"])
    np.testing.assert_array_equal(vectors, np.float32([VECTORS["cat"], (0, 0), VECTORS["the"], VECTORS["café"]]))


@pytest.mark.parametrize(
    ("data", "width", "message"),
    [
        (binary_word2vec(), 3, "vectors of 2 numbers, and `width` is 3"),
        (binary_word2vec()[:-5], 2, "ends at word 4 of 4"),
        (binary_word2vec() + b"more", 2, "goes on after its 4 words"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", 2, "a fastText model"),
    ],
)
def test_unusable_binary_vectors_are_named(data, width, message):
    Path("a.bin").write_bytes(data)
    with pytest.raises(LatError, match=message):
        Glove(Path("a.bin"), width).encode(["cat"])
