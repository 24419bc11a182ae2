"""Damaged copies of good files: each reader gives sound rows or one of our messages."""

import json
from contextlib import suppress

import miniature
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lat.pipeline.datasets.cocoqa import read_cocoqa
from lat.pipeline.datasets.countqa import read_ids
from lat.pipeline.datasets.formats import howmanyqa
from lat.pipeline.datasets.formats.box_files import read_boxes
from lat.pipeline.datasets.formats.examples import read_kind
from lat.pipeline.datasets.formats.genome import read_facts
from lat.pipeline.datasets.formats.vqa import read_annotations
from lat.pipeline.datasets.tallyqa import read_tallyqa
from lat.pipeline.io.class_names import read_names
from lat.pipeline.io.images import DECODE_ERRORS, decode_image
from lat.pipeline.io.unpacking import unpack
from lat.pipeline.metrics.result_files import read_answers, read_references
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.tables import SCHEMAS
from lat.pipeline.words.glove import Glove

FILES = {name: content for members in miniature.archives().values() for name, content in members.items()}


def storable(rows):
    return pa.Table.from_pylist(
        [{**row, "question_id": row.get("question_id", 0)} for row in rows], SCHEMAS["questions"]
    )


def cocoqa(path):
    for name, data in miniature.cocoqa(".", [1, 2]).items():
        if name != "./img_ids.txt":
            (path.parent / name).write_bytes(data)
    return storable(read_cocoqa(path.parent, "test"))


def image(path):
    with suppress(*DECODE_ERRORS):
        decode_image(path.read_bytes())


def sheet(path):
    return storable(row for table in read_kind(path, "questions") for row in table.rows)


READERS = {
    "questions.csv": (b'image,question,answer\n1.jpg,"How, many?",2\n2.jpg,Is it?,no\n', sheet),
    "questions.jsonl": (b'{"image": "1.jpg", "question": "Caf\\u00e9?", "answer": 2}\n' * 2, sheet),
    "qa.json": ({"data": [{"image": "1.jpg", "question": "Who?", "answers": [{"answer": "a"}, "b"]}]}, sheet),
    "lists.csv": (b"image,question,answers\n1.jpg,Who?,\"['a', 'b']\"\n2.jpg,Who?,[{'answer': 'a'}]\n", sheet),
    "daquar.txt": (b"what is in the image1 ?\ncup, pot\nwho is in the image2 ?\ncook\n", sheet),
    "a.token": (b"1.jpg#0\tA cup .\n1.jpg#1\tA pot .\n", read_references),
    "ids.txt": (b"id\n1010\n1020\n", read_ids),
    "img_ids.txt": (b"1\n2\n1\n", cocoqa),
    "classes.txt": (b"cat\ntelevision,tv\n", read_names),
    "glove.txt": (miniature.GLOVE.encode(), lambda path: Glove(path, 3).encode(["cat", "cup"])),
    "picture.jpg": (miniature.picture(0, (16, 12)), image),
    "annotations.json": (FILES["v2_mscoco_val2014_annotations.json"], read_annotations),
    "results.json": ([{"question_id": 1, "answer": "2"}], lambda path: read_answers(path, [1])),
    "dataset_coco.json": (FILES["dataset_coco.json"], read_references),
    "instances.json": (FILES["annotations/instances_val2014.json"], lambda path: list(read_boxes(path))),
    "objects.json": (FILES["objects.json"][:2], lambda path: list(read_boxes(path))),
    "image_data.json": (FILES["image_data.json"][:2], read_facts),
    "test.json": (FILES["test.json"], lambda path: storable(read_tallyqa(path, "test", {}))),
    "question_ids.json": (FILES["HowMany-QA/question_ids.json"], howmanyqa.read_splits),
    "a.zip": (miniature.zipped({"a/b.txt": b"text" * 9}), lambda path: unpack(path, path.parent / "out")),
    "ids.zip": (miniature.zipped({howmanyqa.MEMBER: FILES[howmanyqa.MEMBER]}), howmanyqa.read_splits),
}
NOISE = st.binary(max_size=4) | st.sampled_from(
    [b'"', b"\n", b"\r", b",", b"\0", b"\\ud800", b"null", b"-", b"9" * 5000, b"[" * 3000, "²".encode()]
)


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 4), NOISE), min_size=1, max_size=3))
def test_damage_is_a_message_and_never_a_traceback(tmp_path, name, edits):
    content, read = READERS[name]
    data = bytearray(content if isinstance(content, bytes) else json.dumps(content).encode())
    (path := tmp_path / name).write_bytes(data)
    read(path)
    for place, cut, noise in edits:
        data[place % (len(data) + 1) : place % (len(data) + 1) + cut] = noise
    path.write_bytes(data)
    try:
        read(path)
    except LatError as error:
        assert str(tmp_path) in str(error)
