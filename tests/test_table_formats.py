"""The one reader of tables: formats, encodings, columns, several files, and what it says about them."""

import datetime
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dag import Project
from folders import cells, json_lines, prepare, write_folder

from lat.pipeline.config.params import read_params
from lat.pipeline.datasets.summary import count_left_out, describe_tables
from lat.pipeline.experiment.own_data import inspect_folder
from lat.pipeline.runtime.errors import LatError

IMAGES = [f"photos/{name}.jpg" for name in "abcd"]
HEADING = ["image", "question", "answer", "split"]
ROWS = [
    ["a.jpg", "What\N{RIGHT SINGLE QUOTATION MARK}s in the café window?", "éclair", "train"],
    ["b.jpg", "How many trays are there?", "3", "train"],
    ["c.jpg", "Is the oven on?", "no", "val"],
    ["d.jpg", "Who is baking?", "Zoë", "test"],
]
RECORDS = [dict(zip(HEADING, row, strict=True)) for row in ROWS]
WANTED = [(f"photos/{image}", question, [answer], split) for image, question, answer, split in ROWS]


def separated(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def workbook(**worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in worksheets.items():
        worksheet = book.create_sheet(title)
        for row in rows:
            worksheet.append([int(cell) if str(cell).isdecimal() else cell for cell in row])
    book.save(data := io.BytesIO())
    return data.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), data := io.BytesIO())
    return data.getvalue()


CSV = separated([HEADING, *ROWS])
BY_SPLIT = {split: [HEADING[:3], *(row[:3] for row in ROWS if row[3] == split)] for split in ("train", "val", "test")}


@pytest.fixture
def read(tmp_path):
    def write_and_prepare(files, images=IMAGES, **settings):
        return prepare(write_folder(tmp_path / "data", files, images), **settings)

    return write_and_prepare


def questions(tables):
    return cells(tables.questions, "image", "question", "answers", "split")


SAME_DATA = {
    "any name": {"bakery survey.csv": CSV},
    "text with bars": {"qa.txt": separated([HEADING, *ROWS], "| ")},
    "windows-1252": {"qa.csv": CSV.encode("cp1252")},
    "utf-16": {"qa.txt": separated([HEADING, *ROWS], "\t").encode("utf-16")},
    "no-break spaces": {"qa.csv": CSV.replace(" ", "\N{NO-BREAK SPACE}")},
    "exponent": {"qa.csv": CSV.replace(",3,", ",3.00E+00,")},
    "other headings": {"qa.csv": separated([["IMG_NAME", "Query", "Ground truth", "subset"], *ROWS])},
    "json list": {"qa.json": RECORDS},
    "json list under a key": {"qa.json": {"version": 1, "data": RECORDS}},
    "json columns": {"qa.json": {name: dict(enumerate(row[name] for row in RECORDS)) for name in HEADING}},
    "json lines": {"qa.jsonl": json_lines(RECORDS)},
    "json lines named json": {"qa.json": json_lines(RECORDS)},
    "json named json lines": {"qa.jsonl": RECORDS},
    "parquet": {"qa.parquet": parquet(RECORDS)},
    "excel": {"qa.xlsx": workbook(notes=[["By the night shift"]], answers=[["Bakery"], [], HEADING, *ROWS])},
    "worksheet per split": {"qa.xlsx": workbook(**BY_SPLIT)},
    "file per split": {f"qa_{split}.csv": separated(rows) for split, rows in BY_SPLIT.items()},
    "folder per split": {f"{split}/qa.csv": separated(rows) for split, rows in BY_SPLIT.items()},
    "two formats": {"qa.csv": CSV, "qa.json": RECORDS},
    "whole and part": {"all.csv": CSV, "first.jsonl": json_lines(RECORDS[:2])},
}


@pytest.mark.parametrize("name", SAME_DATA)
def test_the_same_questions_in_any_format(read, name):
    assert questions(read(SAME_DATA[name])) == WANTED


def test_every_file_and_column_is_accounted_for(read, capsys):
    table = separated([[*HEADING, "rater"], *([*row, "Kim"] for row in ROWS)]).encode("cp1252")
    read({"qa.csv": table, "sizes.csv": "image,width\na.jpg,9\n", "paper.pdf": "%PDF", "info.json": {"year": 1}})
    printed = capsys.readouterr().err
    assert "qa.csv (read as cp1252) holds questions. Rows: 2 train, 1 val, 1 test." in printed
    assert "image: `image`; question: `question`; answer: `answer`; split: `split`; not used: `rater`" in printed
    assert all(f"Not read: {name}: " in printed for name in ("sizes.csv", "paper.pdf", "info.json"))


RUSSIAN = "image,question,answer,split\n" + "".join(f"{row[0]},Сколько кошек?,четыре,{row[3]}\n" for row in ROWS)
NEEDS_A_SETTING = {
    "columns": (
        {"qa.csv": separated([["shot", "asked", "said", "split"], *ROWS])},
        r"(?s)shot,asked,said.*`columns: ",
        {"columns": {"image": "shot", "question": "asked", "answer": "said"}},
    ),
    "answers": (
        {"qa.csv": CSV.replace("answer", "said")},
        "no column of answers.*`columns: ",
        {"columns": {"answer": "said"}},
    ),
    "splits": ({"qa.csv": CSV.replace(",test", ",exam")}, "line 5.*`splits: {exam", {"splits": {"exam": "test"}}),
    "tables": ({"qa.csv": CSV, "cut.json": '[{"image": '}, "cut.json is not valid.*`tables: ", {"tables": ["qa.*"]}),
}


@pytest.mark.parametrize("name", NEEDS_A_SETTING)
def test_where_it_cannot_tell_it_names_the_setting_that_says(read, name):
    files, message, settings = NEEDS_A_SETTING[name]
    with pytest.raises(LatError, match=message):
        read(files)
    assert questions(read(files, **settings)) == WANTED


def test_another_encoding_is_refused_until_it_is_named(read):
    with pytest.raises(LatError, match="`encoding: "):
        read({"qa.csv": RUSSIAN.encode("cp1251")})
    assert read({}, encoding="windows-1251").questions[0]["answers"] == ["четыре"]


def test_init_takes_those_settings(tmp_path):
    files, _, settings = NEEDS_A_SETTING["splits"]
    folder = write_folder(tmp_path / "bakery", files, IMAGES)
    with pytest.raises(LatError, match="`lat init` takes the setting"):
        inspect_folder(folder, tmp_path / "new")
    Project(tmp_path).run("lat", "init", "new", "--data", folder, "-S", "splits={exam: test}")
    assert read_params(tmp_path / "new/params.yaml")["datasets"]["bakery"]["splits"] == settings["splits"]


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({"qa.csv": CSV}, {"only": {"langauge": "en"}}, "has a column `langauge`"),
        ({"qa.csv": CSV}, {"tables": ["gone.csv"]}, "no such file"),
        ({"qa.csv": CSV.replace("split", "Answer")}, {}, "two columns for answer"),
        ({"qa.xlsx": workbook(qa=[HEADING, [*ROWS[0][:2], datetime.date(2020, 1, 2)]])}, {}, "row 2 has the date"),
        ({"qa.xlsx": workbook(qa=[HEADING])[:99]}, {}, "not a whole Excel workbook"),
        ({"qa.parquet": parquet(RECORDS)[:99]}, {}, "not a whole Parquet file"),
        ({"qa.parquet": parquet([{"image": {"bytes": b"1"}, "question": "Who?"}])}, {}, "LAT needs image files"),
        ({"qa.json": [RECORDS[0], 7]}, {}, "record 2 is not a JSON object"),
        ({"a.token": "a.jpg#0\tA tray\tchecked\n"}, {}, "line 1 has more cells"),
        ({"qa.csv": "image,question,answer\na.jpg,Who?,\n"}, {}, "with no answer: line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(read, files, settings, message):
    with pytest.raises(LatError, match=message):
        read(files, **settings)


def test_incomplete_rows_are_named_and_counted(read):
    tables = read({"qa.csv": CSV + "a.jpg,Is it hot?,,train\nb.jpg,Is it sweet?,#N/A,train\nc.jpg,,no,val\n"})
    assert questions(tables) == WANTED
    assert "with no answer: line 6, line 7." in describe_tables(tables)
    assert "with no question: line 8." in describe_tables(tables)
    assert count_left_out(tables) == {"questions": {"train": {"no_answer": 2}, "val": {"empty_cell": 1}}}


@pytest.mark.parametrize(
    "files",
    [
        {"qa.json": [{"image": "a.jpg", "question": "What?", "answer": ["bun", "roll", "bun"]}]},
        {"qa.csv": "image,question,answers\na.jpg,What?,\"['bun', 'roll', 'bun']\"\n"},
        {"qa.csv": "image,question,answers\na.jpg,What?,['bun' 'roll' 'bun']\n"},
        {"qa.csv": "image,question,answer1,answer2,answer3,answer4\na.jpg,What?,bun,roll,bun,\n"},
    ],
    ids=["list", "printed by pandas", "printed by numpy", "numbered columns"],
)
def test_a_list_holds_the_answers_of_annotators(read, files):
    assert cells(read(files).questions, "answers", "answer") == [(["bun", "roll", "bun"], "bun")]


def test_a_row_in_two_files_counts_once_and_is_not_trained_on(read):
    tables = read(
        {"train.csv": separated([HEADING[:3], *(row[:3] for row in ROWS)]), "val.csv": separated(BY_SPLIT["val"])}
    )
    assert [split for *_, split in questions(tables)] == ["train", "train", "val", "train"]
    assert "1 rows of questions also stand in another file" in describe_tables(tables)


def test_a_few_repeated_questions_stay_apart_unless_told(read):
    rows = [["a.jpg", f"Is shelf {number} full?", "no"] for number in range(40)]
    files = {"qa.csv": separated([HEADING[:3], *rows, [*rows[0][:2], "yes"]])}
    assert len(read(files).questions) == 41
    assert read(files, merge_rows=True).questions[0]["answers"] == ["no", "yes"]


@pytest.mark.parametrize("number", ["72", "72.0"])
def test_a_number_finds_the_image_whose_name_ends_in_it(read, number):
    images = ["COCO_val2014_000000000072.jpg", "COCO_val2014_000000000172.jpg"]
    tables = read({"qa.csv": f",question,answer,img_id\n0,Who?,cook,{number}\n"}, images)
    assert tables.questions[0]["image"] == images[0]


def test_ids_that_are_text_are_kept_as_given(read, tmp_path):
    ids = ["007", "7", "q1", "9"]
    read({"qa.csv": separated([["qid", *HEADING], *([key, *row] for key, row in zip(ids, ROWS, strict=True))])})
    assert pq.read_table(tmp_path / "tables/questions.parquet")["question_id"].to_pylist() == ids


def test_vqa_files_may_name_their_images_by_text(read):
    files = {}
    for split, image in {"train": "a", "val": "b.jpg"}.items():
        key = {"question_id": f"{split}-1", "image_id": image}
        files[f"{split}_questions.json"] = {"questions": [key | {"question": "Who?"}]}
        files[f"{split}_annotations.json"] = {"annotations": [key | {"answers": [{"answer": "cook"}]}]}
    assert cells(read(files).questions, "question_id", "image") == [("train-1", "a.jpg"), ("val-1", "b.jpg")]


def test_counting_questions_in_another_language(read):
    files = {"qa.csv": "image,question,answer\na.jpg,Wie viele Brote?,4\nb.jpg,Wie spät ist es?,5\n"}
    assert "`counting_phrases: " in describe_tables(read(files))
    assert [row.get("count") for row in read(files, counting_phrases=["wie viele"]).questions] == [4, None]


@pytest.mark.parametrize(
    ("answers", "settings", "wanted"),
    [
        (["bun, rye_loaf", "rye_loaf,bun"], {}, ["bun, rye_loaf"] * 2),
        (["bun, rye_loaf", "rye_loaf,bun"], {"answer_sets": False}, None),
        (["top shelf, left", "left, top shelf"], {}, None),
        (["top shelf, left", "left, top shelf"], {"answer_sets": True}, ["top shelf, left"] * 2),
        (["1,200", "200,1"], {}, None),
    ],
)
def test_a_set_is_one_answer_in_any_order(read, answers, settings, wanted):
    records = [RECORDS[index] | {"answer": answer} for index, answer in enumerate(answers)]
    tables = read({"qa.json": records}, **settings)
    assert [row["answer"] for row in tables.questions] == (wanted or answers)
    assert tables.answer_rules.sets == bool(wanted)
