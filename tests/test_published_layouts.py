"""Made-up data with the file names and fields of published data sets."""

import pytest
from folders import cells, json_lines, prepare, write_folder

from lat.pipeline.datasets.summary import count_left_out, describe_tables
from lat.pipeline.store.tables import AnswerRules

SPLITS = ("train", "val", "test")
TEN = ["kettle"] * 7 + ["pot"] * 3
FLICKR = {"train": "11_0a.jpg", "val": "22_0b.jpg", "test": "33_0c.jpg"}
CAPTIONS = ['A kettle marked "hot" , on a stove .', "Steam rises ."]
TOKENS = "".join(f"{image}#{n}\t{text}\n" for image in FLICKR.values() for n, text in enumerate(CAPTIONS))


@pytest.fixture
def read(tmp_path):
    def write_and_prepare(files, images, **settings):
        return prepare(write_folder(tmp_path / "data", files, images), **settings)

    return write_and_prepare


def captions_in(folder):
    return sorted((f"{folder}/{image}", text, split) for split, image in FLICKR.items() for text in CAPTIONS)


def captions(tables):
    return cells(tables.captions, "image", "caption", "split")


def test_flickr8k(read):
    files = {
        "text/Flickr8k.token.txt": TOKENS + "44_0d.jpg#0\tIn no list .\n55_0e.jpg.1#0\tNo such file .\n",
        "text/Flickr8k.lemma.token.txt": TOKENS.replace("rises", "rise"),
        "text/Flickr_8k.trainImages.txt": FLICKR["train"],
        "text/Flickr_8k.devImages.txt": FLICKR["val"],
        "text/Flickr_8k.testImages.txt": FLICKR["test"],
        "text/ExpertAnnotations.txt": "33_0c.jpg\t22_0b.jpg#1\t1\t2\t1\n",
        "text/readme.txt": "Please cite the paper.",
    }
    tables = read(files, [f"Flicker8k_Dataset/{image}" for image in (*FLICKR.values(), "44_0d.jpg")])
    assert captions(tables) == captions_in("Flicker8k_Dataset")
    assert count_left_out(tables) == {"captions": {"no_split": {"unlisted_image": 1, "missing_image": 1}}}


def test_flickr30k_tokens_with_lists_of_ids(read):
    lists = {f"{split}.txt": image.removesuffix(".jpg") for split, image in FLICKR.items()}
    tables = read({"results_20130124.token": TOKENS} | lists, [f"flickr30k-images/{each}" for each in FLICKR.values()])
    assert captions(tables) == captions_in("flickr30k-images")


def test_kaggles_flickr30k_holds_everything_twice_and_has_a_broken_line(read):
    lines = [f"{image}| {n}| {text}" for image in FLICKR.values() for n, text in enumerate(CAPTIONS)]
    table = "\n".join(["image_name| comment_number| comment", *lines, "11_0a.jpg| 2   A lid ."])
    files = {}
    for folder in ("flickr30k_images", "flickr30k_images/flickr30k_images"):
        files[f"{folder}/results.csv"] = table
        files |= {f"{folder}/flickr30k_images/{image}": image for image in FLICKR.values()}
    tables = read(files, [])
    assert (len(tables.images), len(tables.captions)) == (3, 6)
    assert "with no caption: line 8." in describe_tables(tables)


def test_karpathys_flickr_beside_his_coco_and_a_models_results(read):
    sentences = [{"raw": text, "tokens": text.split(), "imgid": 0, "sentid": 0} for text in CAPTIONS]
    images = [
        {"imgid": number, "filename": image, "split": split, "sentences": sentences, "sentids": [0, 1]}
        for number, (split, image) in enumerate(FLICKR.items())
    ]
    files = {
        "dataset_flickr30k.json": {"images": images, "dataset": "flickr30k"},
        "dataset_coco.json": {"images": [image | {"filename": "COCO_val2014_9.jpg", "cocoid": 9} for image in images]},
        "results.json": [{"image_id": 2, "caption": "a kettle"}],
    }
    tables = read(files, [f"images/{image}" for image in FLICKR.values()])
    assert captions(tables) == captions_in("images")
    assert [row["image_id"] for row in tables.captions] == [0, 0, 1, 1, 2, 2]


def test_a_hugging_face_image_folder_may_repeat_names(read):
    files = {
        "train/metadata.jsonl": json_lines([{"file_name": "0001.png", "text": "A kettle"}]),
        "validation/metadata.csv": "file_name,text\n0001.png,A pot\n",
    }
    assert captions(read(files, ["train/0001.png", "validation/0001.png"])) == [
        ("train/0001.png", "A kettle", "train"),
        ("validation/0001.png", "A pot", "val"),
    ]


def test_lavis_captions_are_one_to_a_record_in_train_and_lists_elsewhere(read):
    paths = {split: f"flickr30k-images/{image}" for split, image in FLICKR.items()}
    files = {f"annotations/{split}.json": [{"image": paths[split], "caption": CAPTIONS}] for split in ("val", "test")}
    files["annotations/train.json"] = [{"image": paths["train"], "caption": text, "image_id": 0} for text in CAPTIONS]
    tables = read(files, [f"images/{path}" for path in paths.values()])
    assert captions(tables) == captions_in("images/flickr30k-images")


def vqa_pair(split, number):
    key = {"question_id": number * 10, "image_id": number}
    answers = [{"answer": text, "raw_answer": text.title(), "answer_confidence": "yes"} for text in TEN]
    return {
        f"OpenEnded_mscoco_{split}2014_questions.json": {"questions": [key | {"question": "What boils?"}]},
        f"mscoco_{split}2014_annotations.json": {"annotations": [key | {"answers": answers, "answer_type": "other"}]},
    }


COCO = {"train": "train2014/COCO_train2014_000000000001.jpg", "val": "val2014/COCO_val2014_000000000002.jpg"}


def test_okvqa(read):
    tables = read(vqa_pair("train", 1) | vqa_pair("val", 2), COCO.values())
    assert cells(tables.questions, "question_id", "image", "answers", "split") == [
        (10, COCO["train"], TEN, "train"),
        (20, COCO["val"], TEN, "val"),
    ]


def test_lavis_questions_beside_the_official_val_files(read):
    def records(split, number):
        return [{"question_id": number, "image": COCO[split], "question": "What boils?", "answer": TEN}]

    files = {"vqa_train.json": records("train", 10), "vqa_val.json": records("val", 20), "answer_list.json": TEN}
    files |= {"vqa_val_eval.json": records("val", 20)} | vqa_pair("val", 2)
    tables = read(files, [f"images/{image}" for image in COCO.values()])
    assert cells(tables.questions, "question_id", "answers", "split") == [(10, TEN, "train"), (20, TEN, "val")]


def test_vizwiz(read):
    names = {split: f"VizWiz_{split}_00000000.jpg" for split in SPLITS}
    answers = [{"answer": text, "answer_confidence": "maybe"} for text in TEN]
    public = {"answers": answers, "answer_type": "unanswerable", "answerable": 0}
    files = {
        f"Annotations/{split}.json": [
            {"image": name, "question": "What is this?"} | ({} if split == "test" else public)
        ]
        for split, name in names.items()
    }
    tables = read(files, [f"{split}/{name}" for split, name in names.items()])
    assert cells(tables.questions, "question_id", "answers", "answer_type") == [
        (names["test"], [], None),
        (names["train"], TEN, "unanswerable"),
        (names["val"], TEN, "unanswerable"),
    ]
    assert tables.answer_rules == AnswerRules(evaluator="vizwiz", id_key="image")


def test_textvqa(read):
    ids = {"train": "00000000000000e1", "val": "0000000000000042", "test": "00000000000000ab"}
    files = {}
    for number, (split, image) in enumerate(ids.items()):
        record = {"question_id": number, "question": "what brand?", "question_tokens": ["what"], "image_id": image}
        record |= {"image_classes": ["Kettle"], "flickr_original_url": "https://example.org/1.jpg", "set_name": split}
        files[f"TextVQA_0.5.1_{split}.json"] = {"data": [record | ({} if split == "test" else {"answers": TEN})]}
    tables = read(files, [f"train_images/{image}.jpg" for image in ids.values()])
    assert cells(tables.questions, "question_id", "image", "answers", "split") == [
        (number, f"train_images/{image}.jpg", [] if split == "test" else TEN, split)
        for number, (split, image) in enumerate(ids.items())
    ]
    assert tables.answer_rules.evaluator == "textvqa"


def test_gqa_uses_the_balanced_questions_and_testdev(read):
    def question(image, structure=None):
        record = {"imageId": image, "question": "What boils?", "isBalanced": True}
        public = {"answer": "kettle", "fullAnswer": "A kettle boils.", "types": {"structural": structure}}
        return record | (public | {"semantic": [{"operation": "select"}], "annotations": {}} if structure else {})

    files = {
        "train_balanced_questions.json": {"0101": question("1", "query")},
        "train_all_questions/train_all_questions_0.json": {"0109": question("1", "query")},
        "val_balanced_questions.json": {"1202": question("2", "verify")},
        "testdev_balanced_questions.json": {"2303": question("n3", "query")},
        "test_balanced_questions.json": {"3404": question("n4")},
        "challenge_balanced_questions.json": {"4505": question("n4")},
        "train_sceneGraphs.json": {"1": {"width": 9, "objects": {}}},
    }
    images = [f"images/{name}.jpg" for name in ("1", "2", "n3", "n4")]
    tables = read(files, images)
    assert cells(tables.questions, "question_id", "image", "split", "answer_type") == [
        ("0101", "images/1.jpg", "train", "open"),
        ("1202", "images/2.jpg", "val", "binary"),
        ("2303", "images/n3.jpg", "test", "open"),
    ]
    assert tables.answer_rules == AnswerRules(id_key="questionId", answer_key="prediction")
    for_the_server = read({}, [], tables=["train_balanced*", "val_balanced*", "test_balanced*"])
    assert [row["question_id"] for row in for_the_server.questions if row["split"] == "test"] == ["3404"]


def test_clevr_numbers_each_splits_questions_from_zero(read):
    files = {}
    for split in SPLITS:
        key = {"image_index": 0, "image_filename": f"CLEVR_{split}_000000.png", "split": split}
        record = key | {"question_index": 0, "question": "How many cubes are there?"}
        public = {} if split == "test" else {"answer": "2", "program": [{"function": "count", "inputs": []}]}
        files[f"questions/CLEVR_{split}_questions.json"] = {"info": {"split": split}, "questions": [record | public]}
        files[f"scenes/CLEVR_{split}_scenes.json"] = {"info": {}, "scenes": [key | {"objects": []}]}
    tables = read(files, [f"images/{split}/CLEVR_{split}_000000.png" for split in SPLITS])
    assert cells(tables.questions, "split", "question_id", "count") == [
        ("test", 0, None),
        ("train", 0, 2),
        ("val", 0, 2),
    ]


def test_slake_in_english_alone(read):
    files = {}
    for number, name in enumerate(("train", "validate", "test")):
        shared = {"img_id": number, "img_name": f"xmlab{number}/source.jpg", "answer_type": "CLOSED"}
        english = shared | {"qid": number, "question": "Is it a scan?", "answer": "Yes", "q_lang": "en"}
        chinese = shared | {"qid": number + 9, "question": "是肺吗?", "answer": "是", "q_lang": "zh"}
        files |= {f"{name}.json": [english, chinese], f"imgs/xmlab{number}/question.json": [english, chinese]}
        files[f"imgs/xmlab{number}/detection.json"] = [{"Lung": [1, 2, 3, 4]}]
    images = [f"imgs/xmlab{number}/{name}" for number in range(3) for name in ("source.jpg", "mask.png")]
    assert len(read(files, images).questions) == 6
    tables = read(files, images, only={"q_lang": "en"})
    assert cells(tables.questions, "question_id", "image", "split", "answer_type") == [
        (number, f"imgs/xmlab{number}/source.jpg", split, "closed") for number, split in enumerate(SPLITS)
    ]
    assert "`only` leaves out 1 rows of test.json" in describe_tables(tables)


def test_vqa_rad_marks_its_test_questions_by_phrase_type(read):
    records = [
        {"qid": number, "phrase_type": kind, "image_name": f"synpic{number}.jpg", "question": "Which side?"}
        | {"question_rephrase": "NULL", "answer": number, "answer_type": "OPEN "}
        for number, kind in enumerate(("freeform", "para", "test_freeform", "test_para"))
    ]
    images = [f"VQA_RAD Image Folder/synpic{number}.jpg" for number in range(4)]
    tables = read({"VQA_RAD Dataset Public.json": records}, images)
    assert [(row["answers"], row["answer_type"]) for row in tables.questions if row["split"] == "test"] == [
        (["2"], "open"),
        (["3"], "open"),
    ]


DAQUAR_TRAIN = "what is by the sink in the image1 ?\nkettle, dish_rack\nhow many pots are in this image2 ?\n2\n"
DAQUAR_TEST = "what is on the stove in the image12 ?\ndish_rack, kettle\n"
DAQUAR_ROWS = ['what is by the sink,"kettle, dish_rack",image1', "how many pots are,2,image2"]
DAQUAR_ROWS += ['what is on the stove,"dish_rack, kettle",image12']


def daquar_csv(rows):
    return "\n".join(["question,answer,image_id", *rows])


@pytest.mark.parametrize(
    "files",
    [
        {
            "qa.894.raw.txt": DAQUAR_TRAIN + DAQUAR_TEST,
            "qa.894.raw.train.txt": DAQUAR_TRAIN,
            "qa.894.raw.test.txt": DAQUAR_TEST,
        },
        {"qa.894.raw.txt": DAQUAR_TRAIN + DAQUAR_TEST, "train.txt": "image1\nimage2\n", "test.txt": "image12\n"},
        {
            "data.csv": daquar_csv(DAQUAR_ROWS),
            "data_train.csv": daquar_csv(DAQUAR_ROWS[:2]),
            "data_eval.csv": daquar_csv(DAQUAR_ROWS[2:]),
            "answer_space.txt": "2\nkettle\n",
        },
    ],
    ids=["a file per split", "lists of images", "csv"],
)
def test_daquar(read, files):
    tables = read(files, [f"images/image{number}.png" for number in (1, 2, 12)])
    assert cells(tables.questions, "image", "question", "count") == [
        ("images/image1.png", "what is by the sink", None),
        ("images/image12.png", "what is on the stove", None),
        ("images/image2.png", "how many pots are", 2),
    ]
    assert [row["image"] for row in tables.questions if row["split"] == "test"] == ["images/image12.png"]
    assert tables.answer_rules.sets
    assert len({row["answer"] for row in tables.questions}) == 2
