import json
import zipfile
from pathlib import Path
from random import Random

import pytest
from standins import write_vqa_folder

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import parse_entry
from lat.pipeline.datasets.base import check_tables
from lat.pipeline.datasets.demo_scenes import compose
from lat.pipeline.datasets.formats.howmanyqa import voted_count
from lat.pipeline.io.files import list_files, read_yaml
from lat.pipeline.io.hashing import hash_files
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.tables import read_table
from lat.pipeline.words.text import tokenize

QUESTIONS, ANNOTATIONS = "v2_OpenEnded_mscoco_val2014_questions.json", "v2_mscoco_val2014_annotations.json"
SCRIPT = ROOT / "pipeline/datasets/demo.yaml"


@pytest.fixture
def folder(tmp_path):
    return write_vqa_folder(tmp_path / "data")


def read(folder, **changes):
    values = {"source": "pipeline/datasets/vqa_folder.py", "path": str(folder)} | changes
    tables = parse_entry("datasets", "test", values).read(hash_files(folder, list_files(folder)), folder.parent / "out")
    check_tables(tables)
    return tables


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_official_layout(folder, tmp_path):
    read(folder).write(tmp_path / "tables")
    rows = {row["question_id"]: row for row in read_table(tmp_path / "tables", "questions").to_pylist()}
    assert len(rows) == 24
    wanted = {"image": "val2014/COCO_val2014_000000000102.jpg", "split": "val", "count": 2, "answers": ["2"] * 10}
    assert rows[102000].items() >= wanted.items()
    assert (rows[102001]["count"], rows[102001]["count_split"]) == (None, None)


def test_counting_splits_follow_the_id_file_not_vqa(folder):
    edit(folder / "question_ids.json", lambda ids: ids.update(dev=[101000], test=[102000]))
    rows = {row["question_id"]: row for row in read(folder).questions}
    assert [rows[number].get("count_split") for number in (101000, 102000, 103000)] == ["val", "test", None]


def zip_the_ids(folder):
    with zipfile.ZipFile(folder / "HowMany-QA.zip", "w") as archive:
        archive.write(folder / "question_ids.json", "HowMany-QA/question_ids.json")
    (folder / "question_ids.json").unlink()


def answers_as_numbers(content):
    for record in content["annotations"][::2]:
        record["answers"] = [{"answer": int(each["answer"])} for each in record["answers"]]


@pytest.mark.parametrize(
    "change",
    [
        zip_the_ids,
        lambda folder: (folder / "question_ids.json").unlink(),
        lambda folder: (folder / QUESTIONS).rename(folder / "Val_Questions.JSON"),
        lambda folder: (folder / QUESTIONS).write_bytes(b"\xef\xbb\xbf" + (folder / QUESTIONS).read_bytes()),
        lambda folder: (folder / "v2_OpenEnded_mscoco_test-dev2015_questions.json").write_text("{}"),
        lambda folder: (folder / "._val_questions.json").write_text("junk that macOS leaves"),
        lambda folder: edit(folder / ANNOTATIONS, answers_as_numbers),
        lambda folder: edit(folder / ANNOTATIONS, lambda content: content["annotations"].reverse()),
    ],
)
def test_the_same_data_saved_another_way_reads_the_same(folder, change):
    clean = read(folder)
    change(folder)
    assert read(folder) == clean


def test_linked_image_folders_are_followed(folder, tmp_path):
    clean = read(folder)
    (folder / "val2014").rename(tmp_path / "elsewhere")
    (folder / "val2014").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(folder)
    assert read(folder) == clean


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (QUESTIONS, lambda c: c["questions"][3].pop("question"), r"questions\[3\]\.question"),
        (QUESTIONS, lambda c: c["questions"].pop(), "disagree.*104001"),
        (QUESTIONS, lambda c: c["questions"].append(c["questions"][0]), "more than once: vqa 101000"),
        (QUESTIONS, lambda c: c["questions"][0].update(question=" ?"), "1 to 100 words.*101000"),
        ("question_ids.json", lambda c: c["test"].append(1000), "two splits: 1000"),
        ("question_ids.json", lambda c: c["test"].append(5), "no question file holds: 5"),
        ("question_ids.json", lambda c: c["test"].append(201001), "no answer from 0 to 20: 201001"),
        ("question_ids.json", lambda c: c["train"]["visual_genome"].append(201000), "vqa_only"),
    ],
)
def test_bad_files_are_refused_with_the_cause(folder, file, change, message):
    edit(folder / file, change)
    with pytest.raises(LatError, match=message):
        read(folder)


@pytest.mark.parametrize(
    ("file", "message"), [(ANNOTATIONS, "val_annotations.json"), ("val2014/COCO_val2014_000000000102.jpg", "ids: 102")]
)
def test_missing_files_are_named(folder, file, message):
    (folder / file).unlink()
    with pytest.raises(LatError, match=message):
        read(folder)


def test_a_genome_id_is_not_the_vqa_question_of_that_number(folder):
    clean = read(folder)
    edit(folder / "question_ids.json", lambda ids: ids["train"]["visual_genome"].append(201000))
    assert read(folder, vqa_only=True) == clean


@pytest.mark.parametrize(
    ("answers", "count"),
    [(["3", "2", "3", "2"], 2), (["Two.", "2", "5"], 2), (["many", "50", "50", "7"], 7), (["many", "21"], None)],
)
def test_voted_count(answers, count):
    assert voted_count(answers) == count


def demo(out, **changes):
    values = {"source": "pipeline/datasets/demo.py", "path": str(SCRIPT), "scenes": 12} | changes
    return parse_entry("datasets", "demo", values).read({}, Path(out))


def test_demo_follows_its_seed_and_its_counts_are_true(tmp_path):
    tables, script = demo(tmp_path / "a"), read_yaml(SCRIPT)
    check_tables(tables)
    assert tables.generated
    assert tables.images == demo(tmp_path / "b").images != demo(tmp_path / "c", seed=1).images
    assert len({(row["image"], row["split"]) for row in tables.questions + tables.captions}) == 12
    member_of = {plural: member for member, part in script["cast"].items() for _, plural in part["names"]}
    counting = [row for row in tables.questions if row["count_split"]]
    assert len(counting) > 12
    for row in counting:
        scene = compose(script, Random(f"0/{list(tables.images).index(row['image'])}"))
        (member,) = (member_of[word] for word in tokenize(row["question"]) if word in member_of)
        assert row["count"] == scene.members.count(member)


def write_coco_captions(folder, **splits):
    for split, images in splits.items():
        captions = [{"image_id": image, "caption": f"Cat {image}.", "id": 0} for image in images]
        (folder / f"captions_{split}2014.json").write_text(json.dumps({"annotations": captions}))


def test_karpathys_split_comes_before_cocos_and_captions_need_no_questions(folder):
    write_coco_captions(folder, train=[1, 2], val=[101])
    assert {row["split"] for row in read(folder).captions} == {"train", "val", "test"}
    for path in [*folder.glob("v2_*"), folder / "question_ids.json", folder / "dataset_coco.json"]:
        path.unlink()
    tables = read(folder)
    assert tables.questions == []
    assert [(row["image"][-7:], row["caption"], row["split"]) for row in tables.captions] == [
        ("001.jpg", "Cat 1.", "train"),
        ("002.jpg", "Cat 2.", "train"),
        ("101.jpg", "Cat 101.", "val"),
    ]
    write_coco_captions(folder, val=[2])
    with pytest.raises(LatError, match="captions in more than one split"):
        read(folder)


def test_genome_questions_take_their_coco_images_split_and_never_test(folder):
    facts = [
        {"image_id": number, "coco_id": coco, "width": 9, "height": 9}
        for number, coco in enumerate([1, 101, 201, 999, None])
    ]
    pairs = [{"qa_id": 1000 + number, "image_id": number, "question": "What?", "answer": "No."} for number in range(5)]
    (folder / "question_answers.json").write_text(json.dumps([{"id": 0, "qas": pairs}]))
    with pytest.raises(LatError, match=r"image_data\.json"):
        read(folder, genome=True)
    (folder / "image_data.json").write_text(json.dumps(facts))
    extra = [row for row in read(folder, genome=True).questions if row["source"] == "genome"]
    assert [(row["question_id"], row["image"][-7:], row["split"]) for row in extra] == [
        (1000, "001.jpg", "train"),
        (1001, "101.jpg", "val"),
    ]
