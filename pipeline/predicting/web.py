"""A page on this machine for asking about photographs."""

import io
import os
import signal
import tempfile
from pathlib import Path

from PIL import Image

from ..evaluation.prediction import answer_text
from ..runtime.console import say
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from .figure import draw_figure
from .pictures import open_picture
from .predictor import Predictor

HOST, MAX_UPLOAD = "127.0.0.1", "50mb"


class Asker:
    """Answers for several models. Those with the same detector share it, and the last photograph's regions."""

    def __init__(self, checkpoints: list[Path], trust: bool) -> None:
        self.models = {str(path): Predictor(path, trust=trust) for path in checkpoints}
        self.photograph, self.regions = "", dict[Predictor, Regions]()

    def __call__(self, path: str | None, name: str, question: str) -> tuple[str, Image.Image]:
        if not path:
            raise LatError("Add a photograph first.")
        model = self.models[name]
        model.check_question(asked := question if model.task.has_question else None)
        extracting = next(each for each in self.models.values() if each.detector_identity == model.detector_identity)
        if path != self.photograph:
            self.photograph, self.regions = path, {}
        if extracting not in self.regions:
            self.regions[extracting] = extracting.regions(path)
        prediction = model.predict(self.regions[extracting], asked)
        draw_figure(prediction, open_picture(path)).savefig(data := io.BytesIO(), format="png", bbox_inches="tight")
        return answer_text(prediction), Image.open(data)


def serve(checkpoints: list[Path], port: int, trust: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the uploads are removed then too
    with tempfile.TemporaryDirectory() as uploads:  # private to this user, and gone afterwards
        os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=uploads, HF_HUB_DISABLE_TELEMETRY="1")
        try:
            import gradio
        except ModuleNotFoundError:
            raise LatError("`lat serve` needs Gradio. Install LAT with its `serve` extra.") from None
        asker = Asker(checkpoints, trust)

        def answer(path: str | None, name: str, question: str) -> tuple[str, Image.Image | None]:
            try:
                return asker(path, name, question)
            except LatError as error:
                return f"Error: {error}", None

        with gradio.Blocks(title="LAT", analytics_enabled=False) as page, gradio.Row():
            with gradio.Column():
                # With no mode, Gradio hands over the file itself, so that it is decoded as in training.
                photograph = gradio.Image(label="Photograph", type="filepath", image_mode=None, sources=["upload"])
                model = gradio.Radio(list(asker.models), value=next(iter(asker.models)), label="Model")
                question = gradio.Textbox(label="Question", info="A captioner ignores it.", max_lines=1)
                button = gradio.Button("Ask", variant="primary")
            with gradio.Column():
                outputs = [
                    gradio.Textbox(label="Answer"),
                    gradio.Image(label="Attention", format="png", buttons=["download"]),
                ]
            gradio.on([button.click, question.submit], answer, [photograph, model, question], outputs)
        say(f"Open http://{HOST}:{port}, and stop with Ctrl-C.")
        theme = gradio.themes.Base(
            font=["system-ui", "sans-serif"], font_mono=["monospace"]
        )  # the default fetches fonts
        page.launch(
            server_name=HOST,
            server_port=port,
            share=False,
            quiet=True,
            max_file_size=MAX_UPLOAD,
            theme=theme,
            footer_links=[],
            ssr_mode=False,
            mcp_server=False,
        )
