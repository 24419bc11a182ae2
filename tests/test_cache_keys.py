"""What changes a cache key, and what does not. Each test edits a copy of the source."""

import ast
import shutil

import pytest
from regions import DETECTRON2

from lat.pipeline.config import cache_keys, sources
from lat.pipeline.config.cache_keys import code_hash
from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.logic import serialise, strip_wording
from lat.pipeline.config.named_files import hash_named_files
from lat.pipeline.config.params import parse_entry, read_params
from lat.pipeline.experiment.fingerprints import entry_fingerprint, evaluation_fingerprint
from lat.pipeline.io.hashing import hash_json
from lat.pipeline.training.cache_key import training_key
from lat.pipeline.training.settings import read_model

PARAMS = read_params(ROOT / "params.yaml")
DETECTORS = ["detr", "yolo", "frcnn", "genome36", "centernet", "annotated", "grid", "imported"]
WORDS = ["minilm", "glove", "onehot_shared"]
MODELS = ["count_lat", "count_sum", "count_irlc", "updn", "ban", "murel", "mcan", "caption_lat", "caption_lat_scst"]
# Text with spaces that is data, and no message.
DATA = {"NUMBERS", "CONTRACTED", "NUMBER_WORDS", "_SEPARATOR", "PUNCTUATION"}


class Copy:
    def __init__(self, folder):
        self.folder = folder
        self.settings = {key: parse_entry("detectors", key, PARAMS["detectors"][key]) for key in DETECTORS}
        self.settings |= {key: parse_entry("embeddings", key, PARAMS["embeddings"][key]) for key in WORDS}
        self.settings |= {key: read_model(PARAMS, key) for key in MODELS}

    def keys(self):
        forget()
        keys = {key: entry_fingerprint("extract", self.settings[key]) for key in DETECTORS}
        keys |= {key: entry_fingerprint("embed", self.settings[key]) for key in WORDS}
        return keys | {key: training_key(self.settings[key]) for key in MODELS}

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def write(self, name, text):
        (self.folder / name).write_text(text)


def forget():
    for cached in (code_hash, cache_keys._describe, cache_keys._module, sources.parse_file):
        cached.cache_clear()


@pytest.fixture
def source(tmp_path, monkeypatch):
    for folder in ("models", "pipeline", "stages"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache_keys, "ROOT", tmp_path)
    yield Copy(tmp_path)
    forget()


def changed(before, after):
    return {key for key in before if before[key] != after[key]}


def test_rewording_every_comment_docstring_and_message_reruns_nothing(source):
    before, reworded = source.keys(), 0
    for path in source.folder.rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        for statement in tree.body:
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) in DATA:
                continue
            for node in ast.walk(statement):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value.split()) > 2:
                    node.value, reworded = f"{node.value} Reworded.", reworded + 1
        path.write_text(ast.unparse(tree))  # which also drops the comments, and changes the formatting
    assert reworded > 1000
    assert changed(before, source.keys()) == set()


def test_the_downloader_the_cluster_the_scorers_and_batch_sizes_rerun_nothing(source):
    before = source.keys()
    source.edit("pipeline/io/downloads.py", "ATTEMPTS = 4", "ATTEMPTS = 9")
    source.edit("pipeline/io/hub.py", '"*/*"', '"*/**"')
    source.edit("pipeline/runtime/cluster.py", "memory_limit=0", "memory_limit=None")
    source.edit("pipeline/runtime/console.py", "LOG_SECONDS = 20", "LOG_SECONDS = 5")
    source.edit("pipeline/runtime/batch_sizes.py", "= 128", "= 64")
    source.edit("pipeline/metrics/java.py", '"spice": 1800', '"spice": 900')
    source.edit("pipeline/metrics/captions.py", "verbose=0", "verbose=1")
    source.edit("pipeline/evaluation/details.py", "GALLERY_SIZE = 36", "GALLERY_SIZE = 12")
    source.edit("pipeline/tasks/vqa.py", '"question type"', '"kind"')
    assert changed(before, source.keys()) == set()


@pytest.mark.parametrize(
    ("name", "old", "new", "rerun"),
    [
        ("models/updn.py", "self.from_image(image) * ", "self.from_image(image) + ", {"updn"}),
        ("models/layers/common.py", "value.tanh() * gate", "value.relu() * gate", {"updn", "murel", "mcan"}),
        ("pipeline/detectors/yolo.py", "inputs / 255", "inputs / 256", {"yolo"}),
        ("pipeline/io/images.py", '"white"', '"black"', set(DETECTORS) - {"imported"}),
        ("pipeline/training/recipe.py", "WARMUP_START = 0.25", "WARMUP_START = 0.5", set(MODELS)),
        ("pipeline/metrics/cider.py", "SIGMA = 6.0", "SIGMA = 5.0", {"caption_lat", "caption_lat_scst"}),
    ],
)
def test_arithmetic_reruns_just_what_uses_it(source, name, old, new, rerun):
    before = source.keys()
    source.edit(name, old, new)
    after = changed(before, source.keys())
    assert after - {"imported"} == rerun


@pytest.mark.parametrize(("key", "change"), [("caption_lat", {"beam": 1}), ("count_sum", {"caution": 0.5})])
def test_a_prediction_setting_reruns_evaluation_alone(key, change):
    old, new = read_model(PARAMS, key), read_model(PARAMS, key, change)
    assert training_key(old) == training_key(new)
    assert evaluation_fingerprint(old) != evaluation_fingerprint(new)


def key_of(source, model, **helpers):
    source.write("models/mine.py", model)
    for name, text in helpers.items():
        source.write(f"models/{name}.py", text)
    forget()
    return code_hash(("models/mine.py", "run"))


@pytest.mark.parametrize(
    ("model", "helper"),
    [
        ("from .helper import f\ndef run(): return f()", "def f(): return 1"),
        ("from lat.models.helper import f as g\ndef run(): return g()", "def f(): return 1"),
        ("from . import helper\ndef run(): return helper.f()", "def f(): return 1"),
        ("from . import helper\ndef run(): return getattr(helper, 'f')()", "def f(): return 1"),
        ("import lat.models.helper\ndef run(): return lat.models.helper.f()", "def f(): return 1"),
        ("from .helper import *\ndef run(): return f()", "def f(): return 1"),
        ("def run():\n    from .helper import f\n    return f()", "def f(): return 1"),
        ("from . import helper\ndef run(): return 0", "import torch\ntorch.manual_seed(1)"),
        ("import lat.models.helper\ndef run(): return 0", "import torch\ntorch.manual_seed(1)"),
        ("from .helper import T\ndef run(): return T", "T = {}\nT['a'] = 1"),
        ("from .helper import T\ndef run(): return T", "T = []\ndef add(f): T.append(f)\n@add\ndef f(): return 1"),
        ("from .helper import T\ndef run(): return T", "T = []\n@T.append\ndef f(): return 1"),
        ("from .helper import f\ndef run(): return f()", "try:\n    f = lambda: 1\nexcept ImportError:\n    pass"),
        ("from .helper import f\ndef run(): return f()", "def f():\n    x = 'a 1'\n    print(x)\n    return x"),
        ("from .helper import f\ndef run(): return f()", "def f(g):\n    print(g('1'))"),
        ("from .helper import f\ndef run(): return f()", "def f(g):\n    x = g('1')\n    print(x)"),
        ("from .helper import f\ndef run(): return f()", "from math import log1p as f"),
    ],
)
def test_an_edit_is_noticed_however_a_users_model_reaches_it(source, model, helper):
    assert key_of(source, model, helper=helper) != key_of(source, model, helper=helper.replace("1", "2"))


def test_moving_a_definition_or_editing_an_unused_one_changes_nothing(source):
    together = key_of(source, "def f(x: int): return x\ndef run(): return f(1)\ndef other(): return 1")
    assert together == key_of(source, "from .helper import f\ndef run(): return f(1)", helper="def f(x): return x")


@pytest.mark.parametrize("other_python", [False, pytest.param(True, marks=DETECTRON2)])
def test_every_version_of_python_gives_the_same_key(other_python):
    """The conda environment has another Python than the usual one."""
    code = "class A(B):\n    def f(self, *a, b=1, **c):\n        return [f'{x!r:>{b}} {c:.1f}' for x in a if x[1:]]"
    assert hash_json(serialise(strip_wording(ast.parse(code).body[0], ())))[:12] == "640478ea96c6"


def test_only_settings_that_name_files_are_read_as_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("genome", "karpathy", "detector", "mine"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    (tmp_path / "own.pt").write_text("weights")
    values = {"classes": "genome", "split": "karpathy", "train_on": "genome", "backbone": "detector", "mode": "mine"}
    assert hash_named_files(values) == {}
    assert list(hash_named_files({"weights": "mine", "my_checkpoint": "own.pt"})) == ["weights", "my_checkpoint"]


def test_a_config_that_is_inherited_from_counts(tmp_path):
    (tmp_path / "config.yaml").write_text('_BASE_: "base.yaml"\n')
    hashes = []
    for depth in (50, 101):
        (tmp_path / "base.yaml").write_text(f"DEPTH: {depth}\n")
        hashes.append(hash_named_files({"config": str(tmp_path / "config.yaml")}))
    assert hashes[0] != hashes[1]
