"""The expected texts and scores are those that the official evaluator of March 2021 gives."""

import json
from collections import Counter

import pyarrow as pa
import pytest
import torch
from dag import Project
from hypothesis import given
from hypothesis import strategies as st

from lat.pipeline.metrics.result_files import score_vqa
from lat.pipeline.metrics.vqa import accuracies, vqa_scores
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.tasks.vqa import NO_ANSWER, UNLISTED, soft_targets
from lat.pipeline.words.answers import canonical, normalise


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("The Two dogs.", "2 dogs"),
        ("none", "0"),
        ("eleven", "eleven"),
        ("t-shirt", "t shirt"),
        ("t-shirt - red", "tshirt red"),
        ("1,000 t-shirts", "1000 tshirts"),
        ("2.5 a.m.", "2.5 am"),
        ("10:30", "10:30"),
        ("dont\tknow\n", "don't know"),
        ("im", "im"),
        ("lets", "lets"),
        ("somebody'd", "somebodyd"),
        ("yall'd've", "y'all'd've"),
        ("." * 34, ".."),
    ],
)
def test_normalising(text, normal):
    assert normalise(text) == normal


def leave_one_out(prediction, answers):
    prediction, *answers = (text.replace("\n", " ").replace("\t", " ").strip() for text in (prediction, *answers))
    if len(set(answers)) > 1:
        prediction, *answers = map(normalise, (prediction, *answers))
    return sum(min(1, (answers[:k] + answers[k + 1 :]).count(prediction) / 3) for k in range(len(answers))) / len(
        answers
    )


TEXTS = st.sampled_from(["2", "Two", " 2\n", "a cat", "cat", ""])
VOTES = st.lists(TEXTS, min_size=10, max_size=12) | TEXTS.map(lambda text: [text] * 10)


@given(st.lists(st.tuples(TEXTS, VOTES), min_size=1, max_size=20))
def test_accuracy_is_the_mean_over_leaving_each_answer_out(questions):
    predictions, answers = zip(*questions, strict=True)
    assert accuracies(predictions, pa.chunked_array([answers])) == pytest.approx([leave_one_out(*q) for q in questions])


def test_unanimous_answers_are_compared_as_written():
    answers = pa.chunked_array([[["2"] * 10, ["2"] * 9 + ["3"]]])
    assert accuracies(["Two", "Two"], answers).tolist() == [0, 1]


def test_single_answers_are_scored_by_exact_match_and_named_so():
    examples = pa.table({"answers": [["Yes"], ["two"]], "answer_type": pa.nulls(2, pa.string())})
    assert vqa_scores(["yes", "3"], examples) == {"exact_match": 50}


def test_soft_targets_are_the_accuracy_that_each_answer_would_earn():
    votes = torch.tensor([[0, 1, 1, 2, 2, 2, 3, 3, 3, 3], [4] * 2 + [UNLISTED] * 8, [2] + [NO_ANSWER] * 9])
    wanted = torch.tensor([[0.3, 0.6, 0.9, 1, 0], [0, 0, 0, 0, 0.6], [0, 0, 1, 0, 0]])
    torch.testing.assert_close(soft_targets(votes, 5), wanted)


@pytest.fixture
def annotations(tmp_path):
    given = {"yes/no": ["yes"] * 8 + ["no"] * 2, "number": ["2"] * 9 + ["3"], "other": ["red"] * 10}
    records = [
        {"question_id": number, "image_id": 1, "answer_type": kind, "answers": [{"answer": text} for text in answers]}
        for number, (kind, answers) in enumerate(given.items())
    ]
    (tmp_path / "annotations.json").write_text(json.dumps({"annotations": records}))
    return tmp_path / "annotations.json"


def write_results(path, answers):
    path.write_text(json.dumps([{"question_id": number, "answer": text} for number, text in answers]), "utf-8-sig")
    return path


def test_the_command_prints_json_alone(annotations, tmp_path):
    results = write_results(tmp_path / "results.json", [(2, "red"), (0, "No."), (1, 3)])
    scores = json.loads(Project(tmp_path).run("lat", "score", "vqa", annotations, results, "--json"))
    assert scores == {"accuracy": 63.3333, "yes_no": 60, "number": 30, "other": 100}


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ([0, 1], "no answer to 1 of"),
        ([0, 1, 2, 2], "more than one result"),
        ([0, 1, 2, 7], "not annotated: 7"),
        ([], "no results"),
    ],
)
def test_each_id_must_be_answered_exactly_once(annotations, tmp_path, numbers, message):
    with pytest.raises(LatError, match=message):
        score_vqa(annotations, write_results(tmp_path / "results.json", [(number, "yes") for number in numbers]))


@given(st.lists(st.tuples(TEXTS, st.lists(TEXTS, min_size=1, max_size=9)), min_size=1, max_size=20))
def test_with_fewer_than_ten_annotators_the_commonest_answer_scores_one(questions):
    def by_definition(prediction, answers):
        votes = Counter(map(canonical, answers))
        return min(1, votes[canonical(prediction)] / min(3, max(votes.values())))

    predictions, answers = zip(*questions, strict=True)
    assert accuracies(predictions, pa.chunked_array([answers])) == pytest.approx([by_definition(*q) for q in questions])


def test_that_score_has_its_own_name_and_is_the_training_target():
    examples = pa.table({"answers": [["2", "2"], ["a", "b", "b"]], "answer_type": pa.nulls(2, pa.string())})
    assert vqa_scores(["2", "a"], examples) == {"soft_accuracy": 75}
    votes = torch.tensor([[0, 0, NO_ANSWER], [1, UNLISTED, UNLISTED]])
    torch.testing.assert_close(soft_targets(votes, 2), torch.tensor([[1, 0], [0, 0.5]]))


@pytest.mark.parametrize(
    "pair",
    [
        "5|-5",
        "B-|B+",
        "B-|B",
        "C|C#",
        "C|C++",
        "A|an",
        "vitamin A|vitamin",
        "1/2|1 2",
        "<5|>5",
        "1,5|15",
        "50%|50",
        "?|!",
        "A+|A-",
        "5'|5\"",
        "कल|काल",
        "3-4|3 4",
    ],
)
def test_exact_match_tells_these_apart(pair):
    one, other = pair.split("|")
    assert accuracies([one, one], pa.chunked_array([[[other], [one]]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    "pair",
    [
        "The T-shirt.|t shirt",
        "Two!|2",
        "1,000|1000",
        "\N{MINUS SIGN}5|-5",
        "猫。|猫",
        '"stop"|stop',
        "dont|don't",
        "red, blue|red blue",
        "(yes)|yes",
    ],
)
def test_exact_match_takes_these_for_the_same(pair):
    one, other = pair.split("|")
    assert accuracies([one], pa.chunked_array([[[other]]])).tolist() == [1]
