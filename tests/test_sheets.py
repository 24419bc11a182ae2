"""Folders with questions.csv or captions.csv."""

import json

import miniature
import pytest

from lat.pipeline.config.params import parse_entry, read_params
from lat.pipeline.config.project import create_project
from lat.pipeline.datasets.base import check_tables
from lat.pipeline.datasets.summary import describe_tables
from lat.pipeline.io.files import list_files
from lat.pipeline.io.hashing import hash_files
from lat.pipeline.runtime.errors import LatError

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
    assert {row["split"] for row in tables.questions} == {"train", "val", "test"}
    assert [row.get("count") for row in tables.questions[:2]] == [2, None]
    assert "Answer coverage: 100%" in describe_tables(tables)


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
        (sheet() + "café 1.JPG,Is it?,\n", "line 26 has no answer"),
        (sheet(heading=("image", "question", "answer", "split"), rows=[(*ROWS[0], "exam")]), "split is 'exam'"),
        (sheet(rows=[("gone.jpg", "Is it?", "no")]), "Most rows name images that are not"),
        (sheet(rows=[]), "has no rows"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_sheet_that_would_mislead_is_refused(folder, text, message):
    with pytest.raises(LatError, match=message):
        read(folder, text)


def test_missing_images_are_named_and_a_shared_name_is_refused(folder, capsys):
    assert len(read(folder, sheet() + "gone.jpg,Is it?,no\n").questions) == len(ROWS)
    assert "Missing images: 1, so 1 rows are left out: gone.jpg" in capsys.readouterr().err
    (folder / "café 0.png").write_bytes(miniature.picture(99))
    with pytest.raises(LatError, match="could be any of"):
        read(folder, sheet() + "café 0,Is it?,no\n")


def test_given_splits_are_kept_and_val_comes_from_train(folder):
    rows = [(*row, "Test" if place < 4 else "train") for place, row in enumerate(ROWS)]
    splits = [
        row["split"]
        for row in read(folder, sheet(heading=("image", "question", "answer", "split"), rows=rows)).questions
    ]
    assert (splits[:4], splits.count("test"), splits.count("val")) == (["test"] * 4, 4, 2)


def test_init_selects_the_models_that_the_sheets_can_train(folder, tmp_path, capsys):
    (folder / "captions.csv").write_text(sheet(heading=("image", "caption"), rows=[row[:2] for row in ROWS]))
    create_project(tmp_path / "one", folder)
    (folder / "questions.csv").write_text(sheet())
    create_project(tmp_path / "both", folder)
    chosen = [read_params(tmp_path / name / "params.yaml")["train"] for name in ("one", "both")]
    assert chosen == [["caption_lat_small"], ["count_sum", "updn_lat_small", "caption_lat_small"]]
    assert "Captions: " in capsys.readouterr().err
