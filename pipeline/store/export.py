"""`lat export`: a store's images, streamed into the files that other projects read."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from ..io.class_names import read_names
from ..io.image_files import is_image
from ..io.image_ids import image_id
from ..io.staging import check_unused, staged
from ..runtime.console import progress, say
from ..runtime.errors import LatError, some
from .export_formats import NPZ_FEATURES, write_npz, write_tsv
from .image_regions import Regions
from .regions import COLUMNS, RegionStore


def export_store(
    path: Path,
    file_format: str,
    out: Path,
    images: Path | None = None,
    region_count: int | None = None,
    only: str | None = None,
) -> None:
    if file_format not in ("npz", "tsv"):
        raise LatError(f"--format is npz or tsv, not {file_format}.")
    if only and (file_format != "npz" or only not in NPZ_FEATURES):
        raise LatError("--only is x or feat, and goes with --format npz.")
    check_unused(out)
    store = RegionStore(path)
    names = read_names(images) if images else store.names
    rows = store.select(names if images else None)
    ids = [image_id(name) if file_format == "npz" else _stem(name) for name in names]
    _check_distinct(names, ids)
    counts = np.diff(store.offsets)[rows]

    with staged(out) as target, progress("Exporting", len(rows)) as advance:

        def exported() -> Iterator[tuple[str, Regions]]:
            for exported_id, regions in zip(ids, store.stream(rows), strict=True):
                # The readers fail on an image with no regions, so it gets one of padding.
                yield exported_id, _with_count(regions, region_count or max(1, len(regions.boxes)))
                advance(1)

        if file_format == "npz":
            write_npz(target, exported(), (only,) if only else NPZ_FEATURES)
        else:
            write_tsv(target, exported())
        check_unused(out)  # again, since writing may have taken long

    say(f"Exported {len(rows):,} images to {out}.")
    _report_changed_counts(names, counts, region_count)
    if file_format == "npz" and only != "feat" and (words := [each for each in ids if not each.isdigit()]):
        say(f"openvqa and MCAN need ids that are numbers, and these are not: {some(words)}.")
    if file_format == "tsv" and not region_count and len(set(counts)) > 1:
        say(f"LXMERT's batches need as many regions in every image. For that, add --regions {counts.max()}.")
    if file_format == "tsv" and store.is_imported and not images:
        say(f"The rows have ids such as {ids[0]}. If your questions use other names, list those with --images.")


def _stem(name: str) -> str:
    """LXMERT names an image by its file name without the ending: `COCO_val2014_000000000042`."""
    path = PurePosixPath(name)
    return path.stem if is_image(name) else path.name


def _check_distinct(names: list[str], ids: list[str]) -> None:
    name_of: dict[str, str] = {}
    for name, exported_id in zip(names, ids, strict=True):
        if exported_id in name_of:
            raise LatError(
                f"{name_of[exported_id]} and {name} would both be exported as {exported_id}. "
                "Export them to separate places, by listing the images of each with --images."
            )
        name_of[exported_id] = name


def _with_count(regions: Regions, count: int) -> Regions:
    """Keeps the regions with the best scores, or the first if there are no scores, and pads with zeros."""
    if len(regions.boxes) == count:
        return regions
    order = np.arange(len(regions.boxes)) if regions.scores is None else np.argsort(-regions.scores, kind="stable")
    kept = np.sort(order[:count])
    changed = {}
    for field, _ in COLUMNS.values():
        if (values := getattr(regions, field)) is not None:
            changed[field] = np.zeros((count, *values.shape[1:]), values.dtype)
            changed[field][: len(kept)] = values[kept]
    return replace(regions, **changed)  # type: ignore[arg-type]


def _report_changed_counts(names: list[str], counts: np.ndarray, region_count: int | None) -> None:
    if padded := [name for name, count in zip(names, counts, strict=True) if count < (region_count or 1)]:
        say(f"{len(padded):,} images were padded to {region_count or 1} regions with zeros: {some(padded)}.")
    if region_count and (cut := [name for name, count in zip(names, counts, strict=True) if count > region_count]):
        say(f"{len(cut):,} images were cut to {region_count} regions: {some(cut)}.")
