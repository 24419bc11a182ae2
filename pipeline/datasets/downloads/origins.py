"""The published files that data/sources.yaml lists: downloaded and unpacked once, or found in the user's own copy."""

import re
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock
from pydantic import Field
from rich.filesize import decimal

from ...config.settings import Strict
from ...io.downloads import download, download_path, known_bytes
from ...io.files import cache_folder, list_files, read_yaml
from ...io.unpacking import require_space, unpack
from ...runtime.console import say
from ...runtime.errors import LatError, some


class Origin(Strict):
    path: str | None = None  # the user's copy, unpacked
    urls: list[str] = Field(min_length=1)  # zips
    single: str | None = None  # the folder from which one image at a time can be downloaded


class Origins:
    def __init__(self, path: Path) -> None:
        self.path = path
        entries = read_yaml(path)
        if not isinstance(entries, dict):
            raise LatError(f"{path} lists no sources.")
        self.entries = {key: Origin.parse(values, f"{path}: {key}") for key, values in entries.items()}

    def __getitem__(self, key: str) -> Origin:
        if key not in self.entries:
            raise LatError(f"{self.path} has no source named {key}.")
        return self.entries[key]

    def workaround(self, key: str) -> str:
        return f"unpack it in a folder, given as {key}.path in {self.path}"

    def folder(self, key: str) -> Path:
        if own := self[key].path:
            return Path(own).expanduser().resolve()
        return cache_folder() / "datasets" / key

    def fetch(self, keys: Iterable[str]) -> None:
        """Says how much space is needed, and refuses if it is not there, before anything is downloaded."""
        wanted = {url: key for key in keys if not self[key].path for url in self[key].urls}
        if not (missing := {url: key for url, key in wanted.items() if not self._unpacked(key, url).is_dir()}):
            return
        sizes = list(map(known_bytes, missing))
        needed = sum(sizes) + max(sizes)  # each zip is removed once it is unpacked
        unknown = f", and more for {sizes.count(0)} small files" if 0 in sizes else ""
        names = ", ".join(dict.fromkeys(missing.values()))
        say(f"Downloading {names}: {cache_folder()} needs {decimal(needed)}{unknown}.")
        partial = sum(file.stat().st_size for url in missing for file in download_path(url).parent.glob("*"))
        require_space(cache_folder() / "datasets", needed - partial)
        for url, key in missing.items():
            with FileLock(cache_folder() / "datasets" / f".{key}.lock"):
                if not (target := self._unpacked(key, url)).is_dir():
                    archive = download(url, download_path(url), self.workaround(key))
                    try:
                        unpack(archive, target)
                    except LatError:
                        if not known_bytes(url):  # its size was never checked, so the next run downloads it again
                            archive.unlink()
                        raise
                    archive.unlink()

    def files(self, key: str) -> list[str]:
        """The source's files, relative to `folder`. Files from a URL that is no longer listed are ignored."""
        if self[key].path:
            return list_files(self.folder(key))
        folders = (self._unpacked(key, url) for url in self[key].urls)
        return [f"{folder.name}/{name}" for folder in folders for name in list_files(folder)]

    def find(self, key: str, name: str) -> Path:
        """The one file whose path ends in `name`, at any depth and in any letter case."""
        found = [each for each in self.files(key) if re.fullmatch(f"(.*/)?{re.escape(name)}", each, re.IGNORECASE)]
        if len(found := [each for each in found if "__MACOSX" not in each]) != 1:
            raise LatError(f"{self.folder(key)} should hold one unpacked {name}. It holds {some(found) or 'none'}.")
        return self.folder(key) / found[0]

    def _unpacked(self, key: str, url: str) -> Path:
        return self.folder(key) / download_path(url).parent.name
