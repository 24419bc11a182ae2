import hashlib
import shutil
import zipfile

import numpy as np
import pytest
from ruamel.yaml import YAML
from server import serving

from lat.pipeline.datasets.downloads.origins import Origins
from lat.pipeline.io.downloads import CHUNK_BYTES, download
from lat.pipeline.io.unpacking import unpack
from lat.pipeline.runtime.errors import LatError

DATA = np.random.default_rng(0).bytes(6 * CHUNK_BYTES)


@pytest.fixture
def server(tmp_path, pool):
    (tmp_path / "file").write_bytes(DATA)
    with serving(tmp_path) as running:
        yield running


def interrupted(server, target):
    server.most = CHUNK_BYTES
    with pytest.raises(LatError, match="Run again to continue"):
        download(f"{server.address}/file", target, "")
    assert not target.exists()
    server.most = None


def test_an_interrupted_download_continues_where_it_stopped(server, tmp_path):
    interrupted(server, target := tmp_path / "out/file")
    checked = f"{server.address}/file#bytes={len(DATA)}&sha256={hashlib.sha256(DATA).hexdigest()}"
    assert download(checked, target, "").read_bytes() == DATA
    assert [start // CHUNK_BYTES for _, start in server.asked] == [0, 1, 2, 3, 4]
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("cause", ["the file changed", "the server has no ranges"])
def test_it_starts_again_when_it_can_not_continue(server, tmp_path, cause):
    interrupted(server, target := tmp_path / "out/file")
    server.ranges = cause == "the file changed"
    (tmp_path / "file").write_bytes(wanted := DATA[::-1] if server.ranges else DATA)
    assert download(f"{server.address}/file", target, "").read_bytes() == wanted


def test_a_wrong_size_is_refused(server, tmp_path):
    with pytest.raises(LatError, match="bytes, not 5"):
        download(f"{server.address}/file#bytes=5", tmp_path / "out/file", "")
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("../out.txt", 1, "outside"),
        ("/out.txt", 1, "outside"),
        ("a\\..\\..\\out.txt", 1, "outside"),
        ("zeros", 2**26, "over the limit"),
    ],
)
def test_an_unsafe_zip_unpacks_nothing(tmp_path, name, size, message):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(size))
    with pytest.raises(LatError, match=message):
        unpack(tmp_path / "a.zip", tmp_path / "inner/out")
    assert [path.name for path in tmp_path.rglob("*")] == ["a.zip"]


def test_the_space_is_stated_and_checked_before_any_request(server, tmp_path, capsys):
    size = shutil.disk_usage(tmp_path).total
    YAML().dump({"big": {"urls": [f"{server.address}/file#bytes={size}"]}}, tmp_path / "sources.yaml")
    with pytest.raises(LatError, match=r"free, and .* is needed"):
        Origins(tmp_path / "sources.yaml").fetch(["big"])
    assert "Downloading big" in capsys.readouterr().err
    assert server.asked == []
