"""Against pycocoevalcap's own classes. No test lets SPICE reach the network."""

import json
import os
import shutil
import socket
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest
import torch
from dag import Project
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.spice import get_stanford_models
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from lat.pipeline.metrics import java
from lat.pipeline.metrics.caption_text import approximate_tokens, official_tokens
from lat.pipeline.metrics.captions import caption_scores
from lat.pipeline.metrics.result_files import score_captions
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.tasks import captioning, self_critical

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")

REFERENCES = [
    ["A man's dog isn't on the sofa.", "The dog (brown) sleeps, on a well-worn sofa!"],
    ["Two cats sit on a bed.", 'A "bed" with 2.5 cats on it', "Cats cannot read; they're asleep."],
    ["A red bus at 10:30 in the street."],
    ["Some people play a game of tennis.", "People on a court."],
]
PREDICTIONS = ["A dog sleeps on a sofa.", "", "a red bus\rin the\u2028street\n", "People play a game of tennis"]


@needs_java
def test_the_command_equals_pycocoevalcap_despite_empty_and_broken_lines(tmp_path):
    references = [{"image_id": image, "caption": text} for image, texts in enumerate(REFERENCES) for text in texts]
    (tmp_path / "references.json").write_text(json.dumps({"annotations": references}))
    results = [{"image_id": image, "caption": text} for image, text in enumerate(PREDICTIONS)]
    (tmp_path / "results.json").write_text(json.dumps(results[::-1]))
    output = Project(tmp_path).run(
        "lat", "score", "captions", "references.json", "results.json", "--no-spice", "--json"
    )

    wanted, given = (
        PTBTokenizer().tokenize(
            {image: [{"caption": " ".join(text.split())} for text in texts] for image, texts in enumerate(each)}
        )
        for each in (REFERENCES, [[text] for text in PREDICTIONS])
    )
    values = [
        *Bleu().compute_score(wanted, given)[0],
        *(kind().compute_score(wanted, given)[0] for kind in (Meteor, Rouge, Cider)),
    ]
    scores = json.loads(output[output.index("{") :])
    assert scores.pop("absent") == {"spice": "it is turned off"}
    assert list(scores) == ["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "cider"]
    assert list(scores.values()) == pytest.approx([100 * value for value in values], abs=1e-3)


@needs_java
def test_the_approximate_tokenizer_agrees_on_ordinary_captions():
    texts = [*PREDICTIONS, *(text for texts in REFERENCES for text in texts)]
    assert approximate_tokens(texts) == official_tokens(texts)


def test_without_java_its_metrics_are_absent_and_the_rest_say_so(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    scores = caption_scores(PREDICTIONS, REFERENCES, spice=True)
    assert scores["absent"] == dict.fromkeys(["meteor", "spice"], "Java is not installed")
    assert "approximation" in scores["note"]
    assert not {"meteor", "spice"} & set(scores)
    assert scores["cider"] > 100


@pytest.fixture
def fake_java(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "java").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


def test_a_java_that_fails_is_a_reason_and_not_a_zero(fake_java):
    fake_java("echo 'no memory' >&2; exit 1")
    scores = caption_scores(PREDICTIONS, REFERENCES, spice=False)
    assert scores["note"].endswith("no memory")
    assert "meteor" not in scores
    assert "failed" in scores["absent"]["meteor"]


def test_a_java_that_hangs_is_stopped(fake_java, monkeypatch, tmp_path):
    fake_java(f"echo $$ >> '{tmp_path}/pids'; exec sleep 600")
    monkeypatch.setattr(java, "START_SECONDS", {"tokenizer": 1, "meteor": 2})
    assert "did not finish" in caption_scores(PREDICTIONS, REFERENCES, spice=False)["absent"]["meteor"]
    time.sleep(0.2)
    started = list(map(int, (tmp_path / "pids").read_text().split()))
    assert started
    assert all(not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE for pid in started)


@pytest.mark.skipif(any(Path(get_stanford_models.SPICEDIR).glob("lib/*corenlp*")), reason="CoreNLP is here")
def test_a_failed_download_leaves_spice_absent(fake_java, monkeypatch):
    fake_java("exit 1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert "could not be downloaded" in caption_scores(PREDICTIONS, REFERENCES, spice=True)["absent"]["spice"]


@pytest.mark.parametrize(("images", "message"), [([1, 1], "more than one result"), ([2], "not annotated: 2")])
def test_results_must_name_known_images_once(tmp_path, images, message):
    karpathy = {"images": [{"cocoid": 1, "split": "test", "sentences": [{"raw": "A cat."}]}]}
    (tmp_path / "references.json").write_text(json.dumps(karpathy))
    (tmp_path / "results.json").write_text(json.dumps([{"image_id": image, "caption": "cat"} for image in images]))
    with pytest.raises(LatError, match=message):
        score_captions(tmp_path / "references.json", tmp_path / "results.json", spice=False)


def sentences(words, shortest):
    return st.lists(st.sampled_from(words), min_size=shortest, max_size=7).map(" ".join)


# "z" is in references alone, as a word too rare for the vocabulary.
IMAGES = st.lists(
    st.tuples(sentences("abcd", 0), st.lists(sentences("abcz", 1), min_size=1, max_size=4)), min_size=2, max_size=6
)


def reference_cider(images, ending):
    wanted = {index: [text + ending for text in texts] for index, (_, texts) in enumerate(images)}
    return Cider().compute_score(wanted, {index: [text + ending] for index, (text, _) in enumerate(images)})


@given(IMAGES)
def test_the_reward_is_cider_d_with_the_end_token(images):
    task = self_critical.Task()
    task.outputs = ["<end>", "<unknown>", *"abcd"]
    references = task.targets(pa.table({"captions": [texts for _, texts in images]}))[np.arange(len(images))]
    rows = [[task.outputs.index(word) for word in text.split()] for text, _ in images]
    tokens = torch.tensor([[row + [0] * (9 - len(row))] for row in rows])
    assert task.reward(tokens, references)[:, 0].tolist() == pytest.approx(
        reference_cider(images, " <end>")[1], abs=1e-5
    )


@given(IMAGES)
def test_the_val_score_is_cider_d(images):
    predictions, references = zip(*images, strict=True)
    scores = captioning.Task().validate(list(predictions), pa.table({"captions": list(references)}))
    if len({frozenset(texts) for texts in references}) > 1:
        assert scores == {"cider": pytest.approx(100 * reference_cider(images, "")[0])}
    else:  # CIDEr would be 0 for any prediction, and could not choose an epoch
        wanted = Rouge().compute_score(dict(enumerate(references)), {n: [text] for n, text in enumerate(predictions)})
        assert scores == {"rouge_l": pytest.approx(100 * wanted[0])}


@pytest.mark.parametrize("java_path", [os.environ["PATH"], ""], ids=["as installed", "no java"])
@pytest.mark.parametrize(
    ("predictions", "references"),
    [(["火车在跑。", "厨师切菜。"], ["一个白球。", "两只小鸟。"]), (["कील घड़ी", "पुल नेवी"], ["काला घोड़ा", "पीली नाव"])],
)
def test_other_scripts_score_by_their_words(predictions, references, java_path, monkeypatch):
    monkeypatch.setenv("PATH", java_path)
    wrong, right = (caption_scores(texts, [[each] for each in references], True) for texts in (predictions, references))
    assert (wrong["bleu1"], wrong["cider"], right["bleu1"]) == pytest.approx((0, 0, 100), abs=1e-3)
    assert "Unicode word boundaries" in wrong["note"]
    assert wrong["absent"] == {"meteor": "it is for English", "spice": "it is for English"}


def test_cider_is_absent_for_one_image(monkeypatch):
    monkeypatch.setenv("PATH", "")
    scores = caption_scores(["a pale disc"], [["a pale disc", "a white spot"]], spice=False)
    assert ("cider" in scores, round(scores["bleu1"])) == (False, 100)
    assert "several images" in scores["absent"]["cider"]
