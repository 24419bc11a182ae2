"""The tables in a JSON or JSON Lines file."""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ...io.image_files import is_image
from ...runtime.errors import LatError, first_line
from .sheet import IsHeading, NotATable, Sheet, describe_heading
from .text import split_lines

# Most of the bytes of GQA's, CLEVR's and Karpathy's files. Dropping them while parsing saves gigabytes of memory.
BULKY_FIELDS = ("program", "semantic", "semanticStr", "entailed", "equivalent", "annotations", "groups", "tokens")

Record = dict[str, Any]


def read_json_lines(path: Path, text: str) -> Sheet:
    records = {}
    for number, line in enumerate(split_lines(text), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError):
            records[number] = None
        if not isinstance(records[number], dict):
            raise LatError(f"{path}, line {number} is not one JSON object.")
    return Sheet(_columns(list(records.values())), list(records), "line")


def read_json_sheets(path: Path, text: str, is_heading: IsHeading) -> list[Sheet]:
    try:
        content = json.loads(text, object_hook=_drop_bulky_fields)
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data"):  # JSON Lines, under the name .json
            return [read_json_lines(path, text)]
        raise LatError(f"{path} is not valid JSON: {first_line(error)}.") from None

    if _has_records(content):
        return [_sheet(path, content)]
    if not isinstance(content, dict) or not content:
        raise NotATable(path, "it holds no list of records")
    if _has_records(content.get("annotations")):
        return [_sheet(path, _with_file_names(content["annotations"], content.get("images")))]
    if all(map(is_image, content)):  # {"a.jpg": ["A caption", ...]}, or each image's records
        return [_sheet(path, [record for image, value in content.items() for record in _image_records(image, value)])]
    lists = {title: _sheet(path, value, title) for title, value in content.items() if _has_records(value)}
    if is_heading(content) and not any(is_heading(sheet.columns) for sheet in lists.values()):
        return [_sheet(path, _records_from_columns(path, content))]
    if lists:
        return list(lists.values())
    if all(isinstance(value, dict) for value in content.values()):  # GQA's records, each under its id
        return [_sheet(path, [{"question_id": key} | record for key, record in content.items()])]
    raise NotATable(path, f"it holds no list of records, and its keys are {describe_heading(content)}")


def _drop_bulky_fields(record: Record) -> Record:
    if isinstance(record.get("question") or record.get("raw"), str):
        for name in BULKY_FIELDS:
            record.pop(name, None)
    return record


def _has_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)


def _sheet(path: Path, records: list[Any], title: str = "") -> Sheet:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise LatError(f"{path}, record {number} is not a JSON object, as the others are.")
    return Sheet(_columns(records), range(1, len(records) + 1), "record", title)


def _columns(records: list[Record]) -> dict[str, Sequence[Any]]:
    names = dict.fromkeys(chain.from_iterable(records))
    return {name: [record.get(name) for record in records] for name in names}


def _with_file_names(annotations: list[Any], images: Any) -> list[Any]:
    """In COCO's layout, an annotation has an image's id, and a second list has that image's file name."""
    listed = [image for image in images if isinstance(image, dict)] if _has_records(images) else []
    names = {str(image.get("id")): image["file_name"] for image in listed if "file_name" in image}
    for record in annotations:
        if names and isinstance(record, dict) and "image_id" in record:
            record["file_name"] = names.get(str(record["image_id"]), record["image_id"])
    return annotations


def _image_records(image: str, value: Any) -> list[Record]:
    entries = value if isinstance(value, list) else [value]
    return [{"image": image} | (entry if isinstance(entry, dict) else {"caption": entry}) for entry in entries]


def _records_from_columns(path: Path, content: Record) -> list[Record]:
    """pandas writes each column as an object with the row numbers as keys. A column may also be a list."""
    if not all(isinstance(column, list | dict) for column in content.values()):
        return [content]  # JSON Lines with one line
    if len(set(map(len, content.values()))) > 1:
        raise LatError(f"The columns of {path} differ in length.")
    records: dict[Any, Record] = {}
    for name, column in content.items():
        for key, value in column.items() if isinstance(column, dict) else enumerate(column):
            records.setdefault(str(key), {})[name] = value
    return list(records.values())
