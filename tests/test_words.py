import gzip
import re
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from regions import skip_if_offline
from standins import CLASSES
from transformers import AutoModel, AutoTokenizer

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import parse_entry, read_params
from lat.pipeline.config.settings import ClusterSettings
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.words import WordStore
from lat.pipeline.words import job
from lat.pipeline.words.base import WordSettings
from lat.pipeline.words.text import join_words, tokenize


def embed(out, values, questions, classes=CLASSES, attributes=()):
    job.embed(questions, [], classes, attributes, parse_entry("embeddings", "test", values), ClusterSettings(), out)
    store = WordStore(out)
    return store, dict(zip(store.vocabulary, store.tables["Q"], strict=True))


@pytest.fixture
def values(weights):
    return {"source": "pipeline/words/huggingface.py", "weights": str(weights / "bert")}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("How many T-shirts/hats?", ["how", "many", "t", "shirts", "hats"]),
        ("Isn't the man\N{RIGHT SINGLE QUOTATION MARK}s café 'open'?", ["isn't", "the", "man", "'s", "café", "open"]),
        ("the letter 's' on hot_dogs", ["the", "letter", "s", "on", "hot", "dogs"]),
        ("हरी घास में छोटी थाली रखी।", ["हरी", "घास", "में", "छोटी", "थाली", "रखी"]),
        ("桌上有2个iPhone。", ["桌", "上", "有", "2", "个", "iphone"]),
        ("テーブルの上", ["テーブル", "の", "上"]),
        ("Две КОШКИ, δύο γάτες", ["две", "кошки", "δύο", "γάτες"]),
    ],
)
def test_tokenize(text, words):
    assert tokenize(text) == words


@given(st.text("abs'é2_ -.,\N{RIGHT SINGLE QUOTATION MARK}S"))
def test_english_tokens_are_those_of_the_released_rule(text):
    rule = r"(?<=\w)'s\b|[^\W_]+(?:'(?!s\b)[^\W_]+)*"
    assert tokenize(text) == re.findall(rule, text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


@pytest.mark.parametrize("caption", ["a man 's hat", "红色的桌上有2个球", "हरी घास में", "две кошки"])
def test_a_caption_is_written_as_its_script_writes_it(caption):
    assert join_words(tokenize(caption.replace(" 's", "'s"))) == caption


def test_phrases_aliases_and_unknown_words(tmp_path, values):
    questions = ["How many cats are there?", "Zebra?"]
    store, vectors = embed(tmp_path / "w", values, questions, [*CLASSES, "zebra cup", ""])
    labels = dict(zip(store.classes, store.tables["L"], strict=True))
    np.testing.assert_array_equal(labels["cat"], vectors["cat"])
    np.testing.assert_array_equal(labels["television,tv"], vectors["television"])
    np.testing.assert_allclose(labels["teddy bear"], (vectors["teddy"] + vectors["bear"]) / 2, atol=1e-6)
    np.testing.assert_array_equal(labels["zebra cup"], vectors["cup"])
    assert not vectors["zebra"].any()
    assert not labels[""].any()
    ids, mask = store.padded(np.array([1, 0]))
    read = [[store.vocabulary[index] for index in row[real]] for row, real in zip(ids, mask, strict=True)]
    assert read == [["zebra"], ["how", "many", "cats", "are", "there"]]


def test_a_vector_is_the_centred_state_of_the_word_alone(tmp_path, values, monkeypatch):
    monkeypatch.setattr(WordSettings, "words_per_task", 3)
    model, tokenizer = (auto.from_pretrained(values["weights"]) for auto in (AutoModel, AutoTokenizer))

    @torch.no_grad()
    def state(word):
        return model(**tokenizer(word, return_tensors="pt")).last_hidden_state[0, 1:-1].mean(0).numpy()

    centre = np.mean([state(word) for word in tokenizer.get_vocab() if word.isalpha()], axis=0)
    for word, vector in embed(tmp_path / "w", values, ["how many cats and cups"], ["cat"])[1].items():
        if word != "and":
            wanted = state(word) - centre
            np.testing.assert_allclose(vector, wanted / np.sqrt(np.mean(wanted**2)), atol=1e-4)


def test_real_vectors_put_words_near_their_labels(tmp_path):
    values = read_params(ROOT / "params.yaml")["embeddings"]["minilm"]
    wanted = {"people": "person", "kittens": "cat", "sedans": "car", "mugs": "cup", "motorbikes": "motorcycle"}
    skip_if_offline(values["weights"])
    store, vectors = embed(tmp_path / "w", values, list(wanted), list(wanted.values()))
    assert {word: store.classes[np.argmax(store.tables["L"] @ vectors[word])] for word in wanted} == wanted


GLOVE = (
    'the 1 2 3\n. . . 9 9 9\ncat name@example.org 8 8 8\nCat 7 7 7\ncat -0.5 1e-3 4\nred 2 0 2\ncat 6 6 6\n" 5 5 5\n'
)


def as_zip(path, data):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.2d.txt", "the 0 0\ncat 0 1\n")
        archive.writestr("glove.6B.3d.txt", data)


def glove(path, **changes):
    return {"source": "pipeline/words/glove.py", "weights": str(path), "width": 3} | changes


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("plain.txt", lambda path, data: path.write_bytes(data)),
        ("windows.TXT", lambda path, data: path.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b" \r\n\r\n"))),
        ("word2vec.txt", lambda path, data: path.write_bytes(b"8 3\n" + data)),
        ("packed.txt.gz", lambda path, data: path.write_bytes(gzip.compress(data))),
        ("glove.6B.zip", as_zip),
    ],
)
def test_glove_gives_the_files_values(tmp_path, name, save):
    save(tmp_path / name, GLOVE.encode())
    settings = parse_entry("embeddings", "test", glove(tmp_path / name))
    vectors = settings.load(settings.fetch(), "cpu").encode(["cat", "zebra", ". . .", "the", '"', "."])
    wanted = [[-0.5, 1e-3, 4], [0, 0, 0], [9, 9, 9], [1, 2, 3], [5, 5, 5], [0, 0, 0]]
    np.testing.assert_array_equal(vectors, np.float32(wanted))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("g.txt", b"the 1 2\n", "2 numbers.*`width` is 3"),
        ("g.txt", b"the 1 2 3\ncat 1 2\n", "line 2"),
        ("g.txt", b"the 1 2 3\ncat 1 x 2\n", "line 2"),
        ("g.txt", b"dog 1 2 3\n", "none of the words"),
        ("g.gz", gzip.compress(GLOVE.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_bad_glove_files_are_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(LatError, match=f"{name}.*{message}"):
        embed(tmp_path / "w", glove(tmp_path / name), ["the cat"])


def test_attributes_get_a_table_and_need_regions_that_have_them(tmp_path):
    (tmp_path / "g.txt").write_text(GLOVE)
    values = glove(tmp_path / "g.txt", attributes=True)
    assert embed(tmp_path / "w", values, ["the cat"], attributes=["red,crimson"])[0].tables["A"].tolist() == [[2, 0, 2]]
    with pytest.raises(LatError, match="need attributes"):
        embed(tmp_path / "w", values, ["the cat"])
