"""Single files of weights or vocabulary: a local path, or a URL that is downloaded once."""

import hashlib
import logging
import sys
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urldefrag, urlsplit

from lat.pipeline.errors import LatError
from lat.pipeline.files import cache_folder, hash_remembered
from lat.pipeline.hub import Weights

TIMEOUT_SECONDS = 60


def fetch_file(source: str, setting: str) -> Weights:
    """A URL may end in `#sha256=...` or `#md5=...`, with the start of the checksum that its publisher gives."""
    if urlsplit(source).scheme in ("http", "https"):
        path = _download(source, setting)
    elif not (path := Path(source).expanduser().resolve()).is_file():
        raise LatError(f"`{setting}` is {source}, which is not a file.")
    return Weights(path, *hash_remembered([path]))


def _download(source: str, setting: str) -> Path:
    import pooch

    url, checksum = urldefrag(source)

    def download(url: str, target: str, *_: Any) -> None:
        # Pooch moves the file into the cache only if this returns.
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS)(url, target, None)
        _check(Path(target), checksum)

    pooch.get_logger().setLevel(logging.WARNING)
    folder = cache_folder() / "downloads" / hashlib.sha256(source.encode()).hexdigest()[:16]
    try:
        return Path(
            pooch.retrieve(url, None, PurePosixPath(urlsplit(url).path).name or "file", folder, downloader=download)
        )
    except (OSError, ValueError) as error:
        raise LatError(
            f"{url} did not download: {error}\n"
            f"Get the file another way, and give its path as `{setting}` in params.yaml."
        ) from None


def _check(path: Path, checksum: str) -> None:
    with path.open("rb") as file:
        if file.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise ValueError("the server sent a web page in its place")
        if checksum:
            algorithm, _, wanted = checksum.partition("=")
            file.seek(0)
            if not (found := hashlib.file_digest(file, algorithm).hexdigest()).startswith(wanted.lower()):
                raise ValueError(f"its {algorithm} is {found}, which does not start with {wanted}")
