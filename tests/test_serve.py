"""`lat serve` in a real browser."""

import os
import socket
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil
import pytest
import uvicorn
from dag import ENVIRONMENT

import lat
from lat.pipeline.evaluation.prediction import answer_text
from lat.pipeline.predicting import served_models
from lat.pipeline.predicting.asker import Asker
from lat.pipeline.predicting.counter import Counter
from lat.pipeline.predicting.web import make_app

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

MODELS = ["caption_open", "count_open", "vqa_open"]
QUESTION = "How many cats are there?"


@pytest.fixture(scope="module")
def models(open_project):
    return served_models.load_models([open_project.path / "results" / key / "checkpoint" for key in MODELS], False)


@contextmanager
def serving(models):
    server = uvicorn.Server(uvicorn.Config(make_app(Asker(models)), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def opened(page, models):
    with serving(models) as address:
        page.goto(address)
        yield page


def ask(page, photograph=None, question=QUESTION):
    if photograph:
        page.get_by_label("Photograph").first.set_input_files(photograph)
    page.locator("#question").fill(question)
    page.get_by_role("button", name="Ask").click()


def checkbox(page, model):
    return page.locator(".model").filter(has_text=model).get_by_role("checkbox")


def test_it_says_what_each_model_does_and_starts_with_one_that_reads_the_question(page, models):
    with serving([replace(models[0], knows_only_generated_scenes=True), *models[1:]]) as address:
        page.goto(address)
        expect(page.locator(".model b")).to_have_text(["count_open", "vqa_open", "caption_open"])
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    expect(checkbox(page, "count_open")).to_be_checked()
    counter, answerer, captioner = page.locator(".model").all_inner_texts()
    assert all(text in counter for text in ("Counts anything", "Trained on 4 questions", "RMSE", "generated scenes"))
    assert "On test: accuracy" in answerer and "generated" not in answerer
    assert "reads no question" in captioner


def test_one_question_goes_to_several_models_side_by_side(opened, open_project, photos):
    for model in MODELS:
        checkbox(opened, model).check()
    ask(opened, photos / "portrait.png")
    load = {key: lat.load(open_project.path / "results" / key) for key in MODELS}
    wanted = [load[key].ask(photos / "portrait.png", QUESTION) for key in ("count_open", "vqa_open")]
    wanted.append(load["caption_open"].caption(photos / "portrait.png"))
    expect(opened.locator("output")).to_have_text(list(map(answer_text, wanted)))
    counter, answerer, _ = opened.locator(".result").all()
    assert counter.bounding_box()["y"] == answerer.bounding_box()["y"]
    rows = [row.split() for row in answerer.locator("tr").all_inner_texts()]
    assert rows == [[answer, f"{100 * probability:.0f}%"] for answer, probability in wanted[1].likeliest]
    assert rows[0][0] == wanted[1].answer

    with opened.expect_download() as download:
        counter.get_by_text("Download").click()
    assert download.value.suggested_filename == "portrait-count_open.png"
    counter.get_by_role("button", name="Full screen").click()
    assert opened.locator("dialog img").bounding_box()["height"] == opened.viewport_size["height"]
    opened.get_by_role("button", name="Close").click()
    opened.set_viewport_size({"width": 390, "height": 800})
    assert opened.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_change_of_photograph_or_model_clears_the_result(opened, photos):
    changes = [
        lambda: opened.locator("#file").set_input_files(photos / "grey.png"),
        checkbox(opened, "vqa_open").check,
    ]
    for change in changes:
        ask(opened, photos / "portrait.png")
        expect(opened.locator("output")).to_be_visible()
        change()
        expect(opened.locator(".result")).to_have_count(0)


def test_asking_again_while_it_works_gives_the_second_answer(page, models, photos):
    started, finish = threading.Event(), threading.Event()

    def slowly_tell_the_size(regions, question):
        started.set()
        finish.wait(60)
        return replace(models[1].predict(regions, question), answer=f"{regions.size[0]} wide")

    with serving([replace(models[1], predict=slowly_tell_the_size)]) as address:
        page.goto(address)
        ask(page, photos / "portrait.png")
        while not started.is_set():
            page.wait_for_timeout(20)
        ask(page, photos / "landscape.png")
        finish.set()
        expect(page.locator("output")).to_have_text(["180 wide"])


def test_a_bad_file_is_named_and_a_heic_is_answered(opened, tmp_path):
    for name, contents, message in [
        ("notes.jpg", b"text", "notes.jpg can't be read"),
        ("0.jpg", b"", "0.jpg is empty"),
    ]:
        (tmp_path / name).write_bytes(contents)
        opened.locator("#file").set_input_files(tmp_path / name)
        expect(opened.get_by_role("alert")).to_contain_text(message)
        ask(opened)
        expect(opened.locator(".result").get_by_role("alert")).to_contain_text(message)
        assert str(tmp_path) not in opened.inner_text("body")
    ask(opened, Path(__file__).parent / "fixtures/turned.heic")
    expect(opened.locator("output")).to_be_visible()
    expect(opened.locator("#preview")).to_be_visible()


def test_an_empty_or_unfit_question_gets_a_message_and_no_answer(opened, photos):
    for question, message in {" ": "Type a question first", "Is it red?": "can only count"}.items():
        ask(opened, photos / "grey.png", question)
        expect(opened.get_by_role("alert")).to_contain_text(message)
        expect(opened.locator("output:visible")).to_have_count(0)
        assert "/checkpoint" not in opened.inner_text("body")


def test_with_no_checkpoint_it_offers_the_untrained_counter(page, weights, photos, monkeypatch):
    monkeypatch.setattr(served_models, "Counter", partial(Counter, str(weights / "owlvit")))
    wanted = lat.count(photos / "portrait.png", "cats", weights=str(weights / "owlvit"))
    with serving(served_models.load_models([], trust=False)) as address:
        page.goto(address)
        ask(page, photos / "portrait.png", "cats")
        expect(page.locator("output")).to_have_text(str(wanted.answer))


def test_the_command_listens_on_loopback_and_answers_only_its_own_page(open_project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["lat", "serve", str(open_project.path / "results/vqa_open/checkpoint"), "--port", str(port)]
    with psutil.Popen(command, env=os.environ | ENVIRONMENT) as server:
        try:
            deadline = time.monotonic() + 120
            while not (listening := [each.laddr for each in server.net_connections() if each.status == "LISTEN"]):
                assert time.monotonic() < deadline and server.poll() is None
                time.sleep(0.2)
            assert listening == [("127.0.0.1", port)]
            address, client = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"vqa_open" in client.open(f"{address}/models").read()
            for refused in (
                urllib.request.Request(f"{address}/models", headers={"Host": "example.org"}),
                urllib.request.Request(f"{address}/ask", b"a form's data"),
            ):
                with pytest.raises(urllib.error.HTTPError):
                    client.open(refused)
        finally:
            server.terminate()
