"""The server of `lat serve`. It keeps no upload: the page sends the photograph with each question."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from ..runtime.console import say
from ..runtime.errors import LatError
from .asker import Asker, Upload, data_url
from .served_models import load_models

HOST, PAGE = "127.0.0.1", Path(__file__).with_name("page.html")
MAX_UPLOAD_MB, PREVIEW_SIDE = 50, 1000
UPLOAD_TYPE = "application/octet-stream"  # a browser lets no other site send this type without asking first


def serve(checkpoints: list[Path], port: int, trust: bool) -> None:
    app = make_app(Asker(load_models(checkpoints, trust)))
    say(f"Open http://{HOST}:{port}, and stop with Ctrl-C.")
    uvicorn.run(app, host=HOST, port=port, log_level="warning")


def make_app(asker: Asker) -> Starlette:
    def models(_: Request) -> Response:
        return JSONResponse([model.description for model in asker.models])

    async def preview(request: Request) -> Response:
        return await _reply(request, _preview)

    async def ask(request: Request) -> Response:
        model, question = (request.query_params.get(name, "") for name in ("model", "question"))
        return await _reply(request, lambda upload: asker(upload, model, question))

    routes = [
        Route("/", lambda _: FileResponse(PAGE)),
        Route("/models", models),
        Route("/preview", preview, methods=["POST"]),
        Route("/ask", ask, methods=["POST"]),
    ]
    return Starlette(routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])])


async def _reply(request: Request, work: Callable[[Upload], dict[str, Any]]) -> Response:
    """The request's body is the photograph's file."""
    name, data = request.query_params.get("name", "The file"), io.BytesIO()
    if request.headers.get("content-type") != UPLOAD_TYPE:
        return JSONResponse({"error": f"Send the photograph as {UPLOAD_TYPE}."}, 415)
    async for chunk in request.stream():
        data.write(chunk)
        if data.tell() > MAX_UPLOAD_MB * 10**6:
            return JSONResponse({"error": f"{name} is over the limit of {MAX_UPLOAD_MB} MB."}, 413)
    try:
        return JSONResponse(await run_in_threadpool(work, Upload(name, data.getvalue())))
    except LatError as error:
        return JSONResponse({"error": str(error)}, 400)


def _preview(upload: Upload) -> dict[str, Any]:
    """The photograph as the models see it. A browser can't show every format that they read."""
    photograph = upload.decode()
    photograph.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    photograph.save(data := io.BytesIO(), "JPEG", quality=90)
    return {"picture": data_url(data.getvalue(), "jpeg")}
