"""Figures of questions in scripts other than Latin."""

import pytest
from matplotlib import font_manager
from PIL import Image

from lat.pipeline.evaluation.prediction import Prediction
from lat.pipeline.predicting import fonts
from lat.pipeline.predicting.figure import draw_figure
from lat.pipeline.words.text import tokenize


def figure_of(question):
    prediction = Prediction(question, 2, tokenize(question), None, (60, 40), [], [], None)
    return draw_figure(prediction, Image.new("RGB", (60, 40)))


@pytest.mark.parametrize(("question", "from_right"), [("How many balls?", False), ("כמה כדורים יש", True)])
def test_words_stand_in_reading_order(question, from_right):
    lefts = [text.get_position()[0] for text in figure_of(question).axes[0].texts]
    assert len(lefts) == 4 and lefts == sorted(lefts, reverse=from_right)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_missing_font_is_named_in_one_line(monkeypatch, capsys):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    for cached in (fonts._family_with, fonts._name_missing_font):
        cached.cache_clear()
    figure_of("कितने गोले हैं")
    assert capsys.readouterr().err.count("Install Noto Sans Devanagari") == 1
