"""`lat score` on any table, with ids that are text and each data set's own rules."""

import json

import pytest
from dag import Project
from folders import write_folder

from lat.pipeline.metrics import captions
from lat.pipeline.metrics.result_files import score_captions, score_vqa
from lat.pipeline.runtime.errors import LatError


@pytest.fixture
def score(tmp_path):
    def write_and_score(annotations, results, name="annotations.json", **settings):
        write_folder(tmp_path, {name: annotations, "results.json": results})
        return score_vqa(tmp_path / name, tmp_path / "results.json", settings)

    return write_and_score


def answered(**answers):
    return [{"question_id": key, "answer": answer} for key, answer in answers.items()]


def test_text_ids_in_a_vqa_annotation_file(score):
    records = [{"question_id": key, "image_id": "a.jpg", "answers": [{"answer": "mug"}] * 10} for key in ("x1", "x2")]
    assert score({"annotations": records}, answered(x2="mug", x1="cup")) == {"accuracy": 50}


SETS = (
    'qid,image,question,answer\na,1,What?,"mug, tea_pot"\nb,2,What?,"mug, jar"\nc,3,What?,"jar, mug"\nd,4,What?,jar\n'
)
SET_RESULTS = answered(a="tea_pot,mug", b="mug", c="jar, mug", d="jar, mug")


def test_a_set_is_right_in_any_order_but_only_when_whole(score, tmp_path):
    assert score(SETS, SET_RESULTS, "qa.csv")["exact_match"] == 50
    output = Project(tmp_path).run("lat", "score", "vqa", "qa.csv", "results.json", "-S", "answer_sets=false", "--json")
    assert json.loads(output[output.index("{") :])["exact_match"] == 25


def test_the_splits_that_are_answered_are_scored_whole(score):
    table = "qid,image,question,answer,split\na,1,Who?,cook,train\nb,2,Who?,cook,test\nc,3,Who?,child,test\n"
    assert score(table, answered(b="cook", c="cook"), "qa.csv")["exact_match"] == 50
    with pytest.raises(LatError, match="no answer to 1 of the questions: c"):
        score(table, answered(b="cook"), "qa.csv")


def test_one_language_of_a_table_can_be_scored(score):
    table = "qid,image,question,answer,q_lang\na,1,Who?,cook,en\nb,1,Qui?,chef,fr\n"
    assert score(table, answered(a="cook"), "qa.csv", only={"q_lang": "en"})["exact_match"] == 100
    with pytest.raises(LatError, match="has a column `lang`"):
        score(table, answered(a="cook"), "qa.csv", only={"lang": "en"})


def test_vizwiz_normalises_the_prediction_and_not_the_annotators(score):
    votes = {"VizWiz_val_0.jpg": ["2"] * 10, "VizWiz_val_1.jpg": ["t-shirt"] * 9 + ["top"]}
    records = [
        {"image": image, "question": "What?", "answers": [{"answer": each} for each in answers], "answer_type": kind}
        for (image, answers), kind in zip(votes.items(), ("number", "other"), strict=True)
    ]
    results = [{"image": image, "answer": answer} for image, answer in zip(votes, ("Two", "t-shirt"), strict=True)]
    assert score(records, results) == {"accuracy": 50, "number": 100, "other": 0}


def test_textvqa_normalises_even_unanimous_answers(score):
    record = {"question_id": "a", "image_id": "0f", "question": "Whose?", "answers": ["joe's"] * 10}
    assert score({"data": [record | {"flickr_original_url": ""}]}, answered(a="Joe 's"))["accuracy"] == 100
    assert score({"data": [record]}, answered(a="Joe 's"))["accuracy"] == 0


def test_gqa_in_its_servers_format(score):
    shared = {"imageId": "n1", "question": "What?", "isBalanced": True}
    questions = {
        "07": shared | {"answer": "mug", "types": {"structural": "query"}},
        "7": shared | {"answer": "left", "types": {"structural": "choose"}},
    }
    results = [{"questionId": "7", "prediction": "right"}, {"questionId": "07", "prediction": "mug"}]
    assert score(questions, results) == {"exact_match": 50, "open": 100, "binary": 0}


KARPATHY = {
    "images": [
        {"imgid": 1, "filename": "900.jpg", "split": "test", "sentences": [{"raw": "A mug"}]},
        {"imgid": 0, "filename": "1.jpg", "split": "test", "sentences": [{"raw": "A jar"}]},
    ]
}
COCO = {"annotations": [{"image_id": "0c0f", "caption": "A mug"}, {"image_id": "b.jpg", "caption": "A jar"}]}
LAVIS = [{"image": f"val2014/COCO_val2014_{n:012}.jpg", "caption": [text]} for n, text in ((5, "A mug"), (6, "A jar"))]


@pytest.mark.parametrize(
    ("name", "references", "ids"),
    [
        ("coco.json", COCO, ["0c0f", "b.jpg"]),
        ("karpathy.json", KARPATHY, [1, 0]),
        ("karpathy.json", KARPATHY, [900, 1]),
        ("karpathy.json", KARPATHY, ["900.jpg", "1.jpg"]),
        ("lavis.json", LAVIS, [5, 6]),
        ("a.token", "a.jpg#0\tA mug\nb.jpg#0\tA jar\n", ["a.jpg", "b.jpg"]),
    ],
)
def test_each_caption_meets_its_own_images_references(tmp_path, monkeypatch, name, references, ids):
    monkeypatch.setattr(captions, "caption_scores", lambda given, wanted, _: dict(zip(given, wanted, strict=True)))
    results = [{"image_id": key, "caption": text} for key, text in zip(ids, ("mug", "jar"), strict=True)]
    write_folder(tmp_path, {name: references, "results.json": results[::-1]})
    assert score_captions(tmp_path / name, tmp_path / "results.json", False) == {"mug": ["A mug"], "jar": ["A jar"]}
