"""The published data sets, from miniature sources."""

import json
import zipfile

import miniature
import pytest
from PIL import Image
from ruamel.yaml import YAML
from server import serving

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import parse_entry, read_params
from lat.pipeline.datasets.base import check_tables
from lat.pipeline.datasets.cocoqa import read_cocoqa
from lat.pipeline.datasets.countqa import read_ids
from lat.pipeline.detectors.annotated import Annotations
from lat.pipeline.runtime.errors import LatError

DATASETS = read_params(ROOT / "params.yaml")["datasets"]


@pytest.fixture
def server(tmp_path, pool):
    (tmp_path / "site").mkdir()
    with serving(tmp_path / "site") as running:
        running.sources = miniature.publish(tmp_path / "site", running.address, tmp_path / "sources.yaml")
        yield running


@pytest.fixture
def read(server, tmp_path):
    def read(key, **changes):
        values = DATASETS[key] | {"path": str(tmp_path / "sources.yaml")} | changes
        check_tables(tables := parse_entry("datasets", key, values).read({}, tmp_path / key))
        tables.write(tmp_path / key)
        assert all((tables.image_folder / name).is_file() for name in tables.images)
        return tables

    return read


def sizes(rows):
    return [sum(row["split"] == split for row in rows) for split in ("train", "val", "test")]


@pytest.mark.parametrize(
    ("key", "questions", "captions"),
    [
        ("vqa_v1", [24, 18, 0], [0, 0, 0]),
        ("vqa_v2", [24, 18, 0], [0, 0, 0]),
        ("vqa_v2_full", [28, 19, 6], [0, 0, 0]),
        ("howmanyqa", [12, 2, 4], [0, 0, 0]),
        ("howmanyqa_vqa", [8, 2, 4], [0, 0, 0]),
        ("howmanyqa_genome", [4, 2, 4], [0, 0, 0]),
        ("tallyqa_simple", [0, 0, 2], [0, 0, 0]),
        ("tallyqa_complex", [0, 0, 2], [0, 0, 0]),
        ("karpathy", [0, 0, 0], [27, 8, 6]),
        ("coco_captions", [0, 0, 0], [32, 24, 0]),
    ],
)
def test_split_sizes(read, key, questions, captions):
    tables = read(key)
    assert (sizes(tables.questions), sizes(tables.captions)) == (questions, captions)


def test_a_source_is_downloaded_once_and_only_if_needed(read, server, pool):
    read("howmanyqa"), read("vqa_v2")
    names = [name for name, _ in server.asked]
    assert len(names) == len(set(names))
    assert not {"images.zip", "test2015.zip", "tallyqa.zip", "objects.json.zip"} & set(names)
    assert not list(pool.rglob("*.zip"))


def test_colliding_ids_stay_apart_and_one_picture_has_one_name(read):
    rows = {(row["source"], row["question_id"]): row for row in read("howmanyqa").questions}
    assert [rows["genome", 1000 * number]["count"] for number in (1, 2, 3, 4)] == [2, 3, 1, 0]
    assert rows["genome", 1000]["image"] == rows["vqa", 8000]["image"] != rows["vqa", 1000]["image"]
    tally = [row["image"] for row in read("tallyqa_complex").questions]
    assert tally == [rows["vqa", 8000]["image"], "genome_VG_100K/6.jpg"]  # not COCO's image 6


def test_data_sets_on_the_same_images_ask_for_the_same_store(read):
    assert list(read("vqa_v2").images.items()) == list(read("karpathy").images.items())


@pytest.mark.parametrize("key", ["tallyqa", "cocoqa"])
def test_val_is_held_out_of_train_by_picture(read, key):
    rows = read(key).questions
    train, val = ({row["image"] for row in rows if row["split"] == split} for split in ("train", "val"))
    assert train and val and not train & val


def test_a_copy_is_used_in_place(read, server, tmp_path):
    downloaded = read("vqa_v2")
    for key in ("vqa_v2", "coco_train2014", "coco_val2014"):
        for url in server.sources[key]["urls"]:
            zipfile.ZipFile(tmp_path / "site" / url.partition("#")[0].rpartition("/")[2]).extractall(
                tmp_path / "my copy/a"
            )
        server.sources[key] = {"path": str(tmp_path / "my copy"), "urls": [f"{server.address}/gone.zip"]}
    YAML().dump(server.sources, tmp_path / "sources.yaml")
    own = read("vqa_v2")
    assert (own.images, own.questions) == (downloaded.images, downloaded.questions)
    assert (own.image_folder / next(iter(own.images))).resolve().is_relative_to((tmp_path / "my copy").resolve())
    (tmp_path / "my copy/a" / miniature.coco_name("val2014", 102)).unlink()
    with pytest.raises(LatError, match=r"not in .*my copy.*: COCO 102"):
        read("vqa_v2")


def test_coco_mini_downloads_its_images_one_by_one(read, server):
    tables = read("coco_mini", images=4)
    assert sizes(tables.questions) == [6, 3, 3]
    assert len({(row["image"], row["split"]) for row in tables.questions + tables.captions}) == 4
    assert sum(name.endswith(".jpg") for name, _ in server.asked) == 4
    assert not any(name.endswith("2014.zip") for name, _ in server.asked)


def test_genomes_boxes_are_scaled_to_cocos_file_and_scored_images_get_cocos(read):
    tables = read("howmanyqa_genome")
    detector = Annotations([ROOT / path for path in tables.box_files], 100)
    for row in tables.questions:
        with Image.open(tables.image_folder / row["image"]) as image:
            ((*box, label),) = detector.prepare(image, row["image"]).tolist()
        wanted = ([10, 20, 60, 50], "cup") if row["split"] == "train" else ([5, 6, 25, 36], "cat")
        assert (box, detector.classes[int(label)]) == wanted


@pytest.mark.parametrize(
    ("key", "ids", "counts"), [("countqa_vqa", [1010, 1030], [1, 3]), ("countqa_cocoqa", [0, 5], [2, 2])]
)
def test_count_qa_is_the_listed_questions(read, tmp_path, key, ids, counts):
    (path := tmp_path / "ids.txt").write_text("\n".join(map(str, ids)))
    rows = read(key, ids=str(path)).questions
    assert [(row["question_id"], row["count"], row["count_split"]) for row in rows] == [
        *zip(ids, counts, ["test"] * 2, strict=True)
    ]
    path.write_text("77777")
    with pytest.raises(LatError, match="no question file holds: 77777"):
        read(key, ids=str(path))


@pytest.mark.parametrize(
    "text", ["7\n12", "\ufeffquestion_id\r\n7\r\n\r\n12\r\n", 'Count-QA;\nid;\n"7";\n 12 ;\n', "7\r12\r"]
)
def test_an_id_list_as_people_save_it(tmp_path, text):
    (tmp_path / "ids.csv").write_bytes(text.encode())
    assert read_ids(tmp_path / "ids.csv") == [7, 12]


@pytest.mark.parametrize("text", ["7,12\n13", "7\ntwelve", json.dumps([7, 12]), "ids", "1.2E+07\n12"])
def test_another_list_is_refused(tmp_path, text):
    (tmp_path / "ids.txt").write_text(text)
    with pytest.raises(LatError, match="one question id"):
        read_ids(tmp_path / "ids.txt")


def test_cocoqa_files_out_of_step_are_refused(tmp_path):
    for name, data in miniature.cocoqa(".", [1, 2]).items():
        (tmp_path / name).write_bytes(data)
    assert [row.get("count") for row in read_cocoqa(tmp_path, "test")] == [2, 2, None]
    (tmp_path / "answers.txt").write_text("two\ncat\n")
    with pytest.raises(LatError, match=r"answers\.txt 2"):
        read_cocoqa(tmp_path, "test")


def test_a_corrected_copy_is_noticed_and_another_sources_url_is_not(server, tmp_path):
    (copy := tmp_path / "copy").mkdir()

    def hashes(text):
        (copy / "dataset_coco.json").write_text(text)
        YAML().dump(server.sources, tmp_path / "sources.yaml")
        return parse_entry(
            "datasets", "k", DATASETS["karpathy"] | {"path": str(tmp_path / "sources.yaml")}
        ).file_hashes()

    server.sources["karpathy"]["path"] = str(copy)
    first = hashes("wrong")
    server.sources["tallyqa"]["urls"] = ["http://127.0.0.1/other.zip"]
    assert first == hashes("wrong") != hashes("right")


def test_a_split_that_lat_makes_is_announced_with_its_size(read):
    tables = read("tallyqa")
    held_out = {row["image"] for row in tables.questions if row["split"] == "val"}
    assert tables.notes == [
        f"This data set publishes no val split, so LAT moved {len(held_out)} of its 42 training pictures to val."
    ]
