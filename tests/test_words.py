import numpy as np
import pytest
import torch
from standins import CLASSES
from transformers import AutoModel, AutoTokenizer

from lat.pipeline.cluster import ClusterSettings
from lat.pipeline.errors import LatError
from lat.pipeline.params import parse_entry, read_params
from lat.pipeline.sources import ROOT
from lat.pipeline.store.words import WordStore
from lat.pipeline.words import job
from lat.pipeline.words.text import tokenize


def embed(out, values, questions, classes=CLASSES):
    job.embed(questions, classes, parse_entry("embeddings", "test", values), ClusterSettings(), out)
    store = WordStore(out)
    return store, dict(zip(store.vocabulary, store.word_vectors, strict=True))


@pytest.fixture
def values(weights):
    return {"source": "pipeline/words/huggingface.py", "weights": str(weights / "bert")}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("How many T-shirts/hats?", ["how", "many", "t", "shirts", "hats"]),
        ("Isn't the man\N{RIGHT SINGLE QUOTATION MARK}s café 'open'?", ["isn't", "the", "man", "'s", "café", "open"]),
        ("the letter 's' on hot_dogs", ["the", "letter", "s", "on", "hot", "dogs"]),
    ],
)
def test_tokenize(text, words):
    assert tokenize(text) == words


def test_phrases_aliases_and_unknown_words(tmp_path, values):
    questions = ["How many cats are there?", "Zebra?"]
    store, vectors = embed(tmp_path / "w", values, questions, [*CLASSES, "zebra cup", ""])
    labels = dict(zip(store.classes, store.label_vectors, strict=True))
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
    monkeypatch.setattr(job, "WORDS_PER_TASK", 3)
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
    try:
        parse_entry("embeddings", "minilm", values).fetch()
    except LatError as error:
        pytest.skip(f"the weights can't be downloaded: {error}")
    store, vectors = embed(tmp_path / "w", values, list(wanted), list(wanted.values()))
    assert {word: store.classes[np.argmax(store.label_vectors @ vectors[word])] for word in wanted} == wanted
