"""Writing a folder of tables and images, and reading it as `lat init` and `prepare` do."""

import json

from lat.pipeline.config.params import parse_entry
from lat.pipeline.datasets.base import check_tables
from lat.pipeline.experiment.own_data import choose_source
from lat.pipeline.io.files import list_files


def write_folder(folder, files, images=()):
    """A file is given as bytes, text or a JSON value. Preparing opens no image, so each holds only its own name."""
    for name, content in ({image: image for image in images} | files).items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def prepare(folder, **changes):
    values = {"source": choose_source(list_files(folder)), "path": str(folder)} | changes
    settings = parse_entry("datasets", "own", values)
    tables = settings.read(settings.file_hashes(), folder.parent / "tables")
    check_tables(tables)
    tables.write(folder.parent / "tables")
    return tables


def cells(rows, *columns):
    return sorted(tuple(row.get(column) for column in columns) for row in rows)


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)
