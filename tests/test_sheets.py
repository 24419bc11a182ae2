"""Folders with questions.csv or captions.csv."""

import json
from collections import Counter

import miniature
import pytest

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import parse_entry, read_params
from lat.pipeline.config.project import create_project
from lat.pipeline.datasets.base import check_tables
from lat.pipeline.datasets.splits import assign_splits
from lat.pipeline.datasets.summary import count_left_out, describe_tables
from lat.pipeline.experiment.data_check import check_model_on_data
from lat.pipeline.experiment.own_data import inspect_folder
from lat.pipeline.io.files import list_files
from lat.pipeline.io.hashing import hash_files, hash_json
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.training.settings import read_model

ROWS = [
    (f"café {n}.JPG", text, answer)
    for n in range(12)
    for text, answer in (("How many cats, then?", "2"), ("Is it?", "no"))
]


def sheet(separator=",", heading=("image", "question", "answer"), rows=ROWS):
    return "".join(
        separator.join(f'"{cell}"' if "," in cell else cell for cell in row) + "\n" for row in [heading, *rows]
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data/my photos").mkdir(parents=True)
    for number in range(12):
        (tmp_path / f"data/my photos/café {number}.JPG").write_bytes(miniature.picture(number))
    return tmp_path / "data"


def read(folder, text, name="questions.csv"):
    (folder / name).write_bytes(text.encode())
    settings = parse_entry("datasets", "own", {"source": "pipeline/datasets/sheet_folder.py", "path": str(folder)})
    check_tables(tables := settings.read(hash_files(folder, list_files(folder)), folder.parent / "out"))
    tables.write(folder.parent / "out")
    (folder / name).unlink()
    return tables


def test_rows_are_split_by_picture_and_counts_are_found(folder):
    (folder / "my photos/café 11.JPG").write_bytes(miniature.picture(0))  # a copy of the first
    tables = read(folder, sheet())
    assert len({(tables.images[row["image"]], row["split"]) for row in tables.questions}) == 11
    assert [row.get("count") for row in tables.questions[:2]] == [2, None]
    sizes = Counter(({tables.images[row["image"]]: row["split"] for row in tables.questions}).values())
    assert (
        f"LAT split them by content: {sizes['train']} train, {sizes['val']} val, {sizes['test']} test"
        in describe_tables(tables)
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\ufeff" + sheet(";").replace("\n", "\r\n"), "Questions.CSV"),
        (sheet("\t").replace("\n", "\r"), "questions.tsv"),
        ("My questions,,\n\n" + sheet().replace("\n", "\n,,\n"), "questions.csv"),
        (sheet(heading=(" File Name", "QUESTION", "Answer ", "notes")), "questions.csv"),
        (
            sheet(rows=[(f"my photos\\cafe\u0301 {a[5:-4]}.jpg", b, c.replace("2", "2.0")) for a, b, c in ROWS]),
            "questions.csv",
        ),
        (sheet(rows=[(a[:-4], b, c) for a, b, c in ROWS]), "questions.csv"),
        (
            "\n\n".join(
                json.dumps({"Image": a, "question": b, "answer": 2 if c == "2" else False}) for a, b, c in ROWS
            ),
            "questions.jsonl",
        ),
    ],
    ids=["excel", "tabs", "title and empty rows", "headings", "windows paths", "no extension", "json lines"],
)
def test_a_sheet_as_people_save_it(folder, text, name):
    assert read(folder, text, name).questions == read(folder, sheet()).questions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sheet(heading=("image", "text", "answer")), "heading row with the columns"),
        (sheet().replace('"', ""), "line 2: it has more cells"),
        (sheet() + 'café 1.JPG,"Is it?,no\n', "line 26"),
        (sheet(heading=("image", "question", "answer", "split"), rows=[(*ROWS[0], "exam")]), "split is 'exam'"),
        (sheet(rows=[("gone.jpg", "Is it?", "no")]), "Most rows name images that are not"),
        (
            sheet(
                heading=("image", "question", "answer", "set"),
                rows=[(*ROWS[0], "tr"), (*ROWS[2], "tr"), (*ROWS[4], "test")],
            ),
            "split is 'tr'",
        ),
        (sheet(rows=[]), "has no rows"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_sheet_that_would_mislead_is_refused(folder, text, message):
    with pytest.raises(LatError, match=message):
        read(folder, text)


def test_missing_images_are_named_and_a_shared_name_is_refused(folder):
    assert len((tables := read(folder, sheet() + "gone.jpg,Is it?,no\n")).questions) == len(ROWS)
    assert "Missing images: 1, so 1 rows are left out: gone.jpg" in describe_tables(tables)
    (folder / "café 0.png").write_bytes(miniature.picture(99))
    with pytest.raises(LatError, match="could be any of"):
        read(folder, sheet() + "café 0,Is it?,no\n")


WITH_SPLIT = ("image", "question", "answer", "split")


def splits_of(tables):
    return [row["split"] for row in tables.questions]


def test_given_splits_are_kept_and_val_comes_from_train(folder):
    rows = [(*row, "Test" if place < 4 else "train") for place, row in enumerate(ROWS)]
    splits = splits_of(tables := read(folder, sheet(heading=WITH_SPLIT, rows=rows)))
    assert (splits[:4], splits.count("test")) == (["test"] * 4, 4)
    assert 0 < splits.count("val") < 10
    assert f"moved {splits.count('val') // 2} of the 10 training pictures to val" in describe_tables(tables)


def test_a_pictures_split_depends_on_that_picture_alone():
    def split(numbers):
        rows = [{"image": str(number), "split": None} for number in numbers]
        assign_splits([rows], {row["image"]: hash_json(row["image"]) for row in rows})
        return {row["image"]: row["split"] for row in rows}

    first = split(range(1000))
    assert split(range(1001)).items() >= first.items() >= split(range(0, 1000, 3)).items()
    assert all(70 < Counter(first.values())[name] < 130 for name in ("val", "test"))
    for start in range(0, 1000, 4):  # a few pictures still give a val one, and never at test's cost
        few = split(range(start, start + 4))
        assert "val" in few.values() or list(few.values()).count("train") < 2
        assert all((first[name] == "test") == (each == "test") for name, each in few.items())


@pytest.mark.parametrize("column", ["set", "Partition", "which part"])
def test_a_column_of_split_names_is_the_split_whatever_its_heading(folder, column):
    wanted = ["train"] * 16 + ["val"] * 4 + ["test"] * 4
    rows = [(*row, split, "train") for row, split in zip(ROWS, wanted, strict=True)]
    tables = read(folder, sheet(heading=("image", "question", "answer", column, "vehicle"), rows=rows))
    assert splits_of(tables) == wanted
    assert f"column `{column}`" in describe_tables(tables)


def test_folders_named_after_splits_are_the_split(folder):
    wanted = ["train"] * 8 + ["val"] * 2 + ["test"] * 2
    for number, split in enumerate(wanted):
        (folder / split).mkdir(exist_ok=True)
        (folder / f"my photos/café {number}.JPG").rename(folder / f"{split}/café {number}.JPG")
    assert splits_of(read(folder, sheet()))[::2] == wanted


def test_rows_with_one_picture_and_question_are_annotators(folder):
    votes = [("How many dots?", "2"), ("how many  dots", "two"), ("How many dots?", "9")]
    tables = read(folder, sheet(rows=[(f"café {n}.JPG", *vote) for n in range(5) for vote in votes]))
    assert [(row["answers"], row["count"]) for row in tables.questions] == [(["2", "two", "9"], 2)] * 5


def test_counts_as_people_type_them_and_the_rest_is_reported(folder):
    counts = {"3 cups": 3, "02": 2, "two!": 2, "2.000": 2, "\N{FULLWIDTH DIGIT THREE}": 3, "None": 0}
    counts |= dict.fromkeys(["25", "2,000", "many", "3 or 4", "-1", "2.5"])
    rows = [(f"café {n}.JPG", "How many cups?", text, ("train", "val")[n % 2]) for n, text in enumerate(counts)]
    tables = read(folder, sheet(heading=WITH_SPLIT, rows=[*rows, ("gone.jpg", "How many?", "1", "test")]))
    assert [row.get("count") for row in tables.questions] == list(counts.values())
    both = {"count_too_large": 1, "no_count": 2}
    assert count_left_out(tables) == {
        "counting": {"train": both, "val": both, "test": {"missing_image": 1}},
        "questions": {"test": {"missing_image": 1}},
    }
    assert "'many'" in describe_tables(tables)


def test_quotes_in_a_tsv_are_text_and_stray_ones_never_merge_rows(folder):
    captions = ['"A dog runs', "A cat", 'A TV of 32"', '"Stop" sign', "A bird"]
    lines = [("image", "caption"), *((f"café {n}.JPG", text) for n, text in enumerate(captions))]
    for count in (4, 6):  # the first four lines are valid CSV, with one long cell
        text = "".join("\t".join(line) + "\n" for line in lines[:count])
        assert [row["caption"] for row in read(folder, text, "captions.tsv").captions] == captions[: count - 1]
    with pytest.raises(LatError, match="opens on line 2"):
        read(folder, "".join(",".join(line) + "\n" for line in lines[:4]), "captions.csv")
    text = 'image,caption\ncafé 0.JPG,"A dog,\nand a cat, asleep"\ncafé 1.JPG,A bird\n'
    assert read(folder, text, "captions.csv").captions[0]["caption"] == "A dog,\nand a cat, asleep"


def test_test_pictures_that_are_also_in_train_are_counted(folder):
    (folder / "my photos/café 11.JPG").write_bytes(miniature.picture(0))
    rows = [(*row, "train" if place < 16 else "val" if place < 20 else "test") for place, row in enumerate(ROWS)]
    summary = describe_tables(read(folder, sheet(heading=WITH_SPLIT, rows=rows)))
    assert "1 of the 2 test pictures with questions are also in train" in summary


def test_coverage_is_the_ceiling_of_the_models_own_answers_and_zero_is_refused(folder, capsys):
    def check(*val_answers):
        answers = [*(("cat", "train") for _ in range(3)), ("rare", "train"), *((each, "val") for each in val_answers)]
        read(folder, sheet(heading=WITH_SPLIT, rows=[(f"café {n}.JPG", "What?", *a) for n, a in enumerate(answers)]))
        check_model_on_data("mine", read_model(read_params(ROOT / "params.yaml"), "updn_small"), folder.parent / "out")

    check("cat", "rare", "dog", "rare")  # "rare" is in train, but too seldom for the model to keep it
    assert "at most 25.0% on val" in capsys.readouterr().err
    with pytest.raises(LatError, match="none of the val answers"):
        check("rare", "dog")


def test_init_selects_the_models_that_the_sheets_can_train(folder, tmp_path, capsys):
    (folder / "captions.csv").write_text(sheet(heading=("image", "caption"), rows=[row[:2] for row in ROWS]))
    create_project(tmp_path / "one", inspect_folder(folder, tmp_path / "one"))
    (folder / "questions.csv").write_text(sheet())
    create_project(tmp_path / "both", inspect_folder(folder, tmp_path / "both"))
    one, both = (read_params(tmp_path / name / "params.yaml") for name in ("one", "both"))
    assert (one["train"], one["features"], one["words"]) == (["caption_open"], "siglip", "siglip")
    assert both["train"] == ["count_open", "vqa_open", "caption_open"]
    assert both["features"] == both["words"] == "owl_siglip"
    assert "Captions: " in capsys.readouterr().err
