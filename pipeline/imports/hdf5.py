"""HDF5 files: a group for each image, arrays named after each image, or all images in the same arrays."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..io.file_formats import describe_format, read_head
from ..runtime.errors import LatError, first_line, some
from .arrays import BOXES, FEATURES, HEIGHT, KNOWN_NAMES, WIDTH, Arrays, find_name, regions_from_arrays, require_name
from .row_ids import RowIds
from .rows import Row, SizeOf, naming_place

IDS = ("ids", "image_id", "image_ids", "img_id", "img_ids")
ROW_RANGES = "pos_boxes"  # in BAN's files, each image's first and last-plus-one row

Images = Iterator[tuple[str, Arrays]]  # each image's id and arrays


def read_hdf5(path: Path, size_of: SizeOf, row_ids: RowIds) -> Iterator[Row]:
    if not h5py.is_hdf5(path):
        raise LatError(f"{path} is not an HDF5 file. It is {describe_format(read_head(path))}.")
    try:
        with naming_place(str(path)), h5py.File(path, locking=False) as file:  # network disks may have no locks
            for image, arrays in _images(path, file, row_ids):
                where = f"{path}, image {image}"
                with naming_place(where):
                    regions = regions_from_arrays(arrays, partial(size_of, image))
                yield Row(where, image, regions)
    except (OSError, KeyError, RuntimeError) as error:  # h5py reports damage as any of these
        raise LatError(f"{path} is an HDF5 file that can't be read: {first_line(error)}.") from None


def _images(path: Path, file: h5py.File, row_ids: RowIds) -> Images:
    if find_name(file, FEATURES):
        return _from_shared_arrays(path, file, row_ids)
    names = list(file)
    if names and isinstance(file[names[0]], h5py.Group):
        return _from_groups(file)
    if images := [name.removesuffix("_features") for name in names if name.endswith("_features")]:
        return _from_named_arrays(file, images)
    raise ValueError(f"it is an HDF5 file in a layout that LAT does not read. It holds: {some(names, 8)}")


def _from_groups(file: h5py.File) -> Images:
    for image, group in file.items():
        if not isinstance(group, h5py.Group):
            raise ValueError(f"{image} is not a group of one image's arrays, as the others are")
        yield image, group


def _from_named_arrays(file: h5py.File, images: list[str]) -> Images:
    for image in images:
        if f"{image}_boxes" not in file:
            raise ValueError(f"it has {image}_features and no {image}_boxes")
        yield image, {name: file[f"{image}_{name}"] for name in ("features", "boxes")}


def _from_shared_arrays(path: Path, file: h5py.File, row_ids: RowIds) -> Images:
    arrays = {name: file[name] for name in KNOWN_NAMES if name in file}
    features_name, boxes_name = require_name(file, FEATURES), require_name(file, BOXES)
    ranges = file[ROW_RANGES][:] if ROW_RANGES in file else None
    if getattr(file[features_name], "ndim", 0) != (3 if ranges is None else 2):
        raise ValueError(f"{features_name} is not an array of images, regions and values, nor goes with {ROW_RANGES}")
    count = len(file[features_name] if ranges is None else ranges)
    if ranges is None and (others := [name for name, array in arrays.items() if len(array) != count]):
        raise ValueError(f"{features_name} has {count:,} images, and {others[0]} has {len(arrays[others[0]]):,}")
    for row, image in enumerate(_ids(path, file, row_ids, count)):
        size = {name: array[row] for name, array in arrays.items() if name in (*WIDTH, *HEIGHT)}
        rows = row if ranges is None else slice(*ranges[row])
        regions = {name: array[rows] for name, array in arrays.items() if name not in size}
        if ranges is None:
            regions = _without_padding(regions, features_name, boxes_name, row_ids.region_count(image))
        yield image, regions | size


def _ids(path: Path, file: h5py.File, row_ids: RowIds, count: int) -> list[str]:
    name = find_name(file, IDS)
    if name is None:
        return row_ids.take(path, count)
    if file[name].shape != (count,):
        raise ValueError(f"it has {count:,} images, and {name} has the shape {file[name].shape}")
    if h5py.check_string_dtype(file[name].dtype):
        return file[name].asstr("utf-8")[:].tolist()
    return [str(int(number)) for number in file[name][:]]


def _without_padding(arrays: dict[str, Any], features_name: str, boxes_name: str, count: int | None) -> dict[str, Any]:
    """Unless the `count` of real regions is known, padding is the last regions whose box and features are all zero."""
    if arrays[boxes_name].shape[-1:] != (4,):  # the regions are along the last axis
        arrays = {name: array.T for name, array in arrays.items()}
    features, boxes = arrays[features_name], arrays[boxes_name]
    if boxes.shape != (len(features), 4):
        raise ValueError(f"features of shape {features.shape} do not go with boxes of shape {boxes.shape}")
    if count is None:
        real = np.flatnonzero(boxes.any(axis=1) | features.any(axis=1))
        count = real[-1] + 1 if len(real) else 0
    return {name: array[:count] for name, array in arrays.items()}
