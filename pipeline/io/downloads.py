"""Single files: a local path, or a URL that is downloaded once, continuing after an interruption.

A URL may end in `#sha256=...`, `#md5=...` or `#bytes=...`, joined by `&`. A checksum may be only its start.
"""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qsl, urldefrag, urlsplit

from filelock import FileLock

from ..runtime.console import progress
from ..runtime.errors import LatError
from .files import cache_folder
from .hashing import hash_path
from .hub import Weights

TIMEOUT_SECONDS = 60
ATTEMPTS = 4
CHUNK_BYTES, QUIET_BYTES = 2**16, 2**24
PARTIAL, PAST_THE_END = 206, 416


def fetch_file(source: str, setting: str) -> Weights:
    if urlsplit(source).scheme in ("http", "https"):
        path = download(source, download_path(source), f"give its path as `{setting}` in params.yaml")
    elif not (path := Path(source).expanduser().resolve()).is_file():
        raise LatError(f"`{setting}` is {source}, which is not a file.")
    return Weights(path, hash_path(path)[path.name])


def download_path(source: str) -> Path:
    name = PurePosixPath(urlsplit(source).path).name or "file"
    return cache_folder() / "downloads" / hashlib.sha256(source.encode()).hexdigest()[:16] / name


def known_bytes(source: str) -> int:
    return int(_expected(source).get("bytes", 0))


def download(source: str, target: Path, workaround: str) -> Path:
    """Downloads to `target`, which appears only when it is complete and has passed its checks."""
    if target.is_file():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    url = urldefrag(source).url
    part, version, lock = (target.with_name(f".{target.name}.{ending}") for ending in ("part", "version", "lock"))
    with FileLock(lock):
        try:
            if not target.is_file():
                _retry(lambda: _receive(url, part, version))
                _check(part, _expected(source))
                part.rename(target)
        except (OSError, ValueError) as error:
            raise LatError(
                f"{url} did not download: {error}\nRun again to continue, or get it another way and {workaround}."
            ) from None
        finally:
            if not part.exists():
                version.unlink(missing_ok=True)
                lock.unlink(missing_ok=True)
    return target


def _expected(source: str) -> dict[str, str]:
    return dict(parse_qsl(urldefrag(source).fragment))


def _retry(attempt: Callable[[], None]) -> None:
    from requests.exceptions import ChunkedEncodingError, ConnectionError, Timeout

    for left in reversed(range(ATTEMPTS)):
        try:
            return attempt()
        except (ChunkedEncodingError, ConnectionError, Timeout):
            if not left:
                raise
    return None


def _receive(url: str, part: Path, version: Path) -> None:
    import requests

    headers = {"Accept-Encoding": "identity"}
    if part.is_file() and version.is_file() and (seen := version.read_text()):
        # If the file has changed since, the server sends all of it.
        headers |= {"Range": f"bytes={part.stat().st_size}-", "If-Range": seen}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        if reply.status_code == PAST_THE_END and "Range" in headers:
            return
        reply.raise_for_status()
        size = int(reply.headers.get("Content-Length", 0))
        shown = progress(f"Downloading {url}, bytes", size) if size > QUIET_BYTES else nullcontext(lambda _: None)
        with part.open("ab" if reply.status_code == PARTIAL else "wb") as file, shown as advance:
            if reply.status_code != PARTIAL:
                tag = reply.headers.get("ETag", "W/")  # If-Range does not accept a weak ETag
                version.write_text(reply.headers.get("Last-Modified", "") if tag.startswith("W/") else tag)
            for chunk in reply.iter_content(CHUNK_BYTES):
                advance(file.write(chunk))


def _check(path: Path, expected: dict[str, str]) -> None:
    """A file that fails is removed, so that the next run starts afresh."""
    try:
        with path.open("rb") as file:
            if file.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                raise ValueError("the server sent a web page in its place")
            for name, wanted in expected.items():
                file.seek(0)
                if name == "bytes":
                    if (size := path.stat().st_size) != int(wanted):
                        raise ValueError(f"it has {size:,} bytes, not {int(wanted):,}")
                elif not (found := hashlib.file_digest(file, name).hexdigest()).startswith(wanted.lower()):
                    raise ValueError(f"its {name} is {found}, which does not start with {wanted}")
    except ValueError:
        path.unlink()
        raise
