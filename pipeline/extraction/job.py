"""One extraction: find the images that the feature cache lacks, run the detector on those, and link the store."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..config.cache_keys import code_hash, load_with_same_code
from ..config.named_files import without_file_settings
from ..config.settings import ClusterSettings
from ..detectors.base import DetectorSettings
from ..io.hashing import cached_hashes
from ..io.image_files import list_images
from ..io.image_ids import check_names
from ..io.images import DECODE_ERRORS, open_image
from ..runtime.batch_sizes import DECODING_THREADS, IMAGES_PER_PART
from ..runtime.cluster import run_on_one_worker, run_tasks, use_threads
from ..runtime.console import progress, say
from ..runtime.device import describe_hardware
from ..runtime.errors import LatError
from ..runtime.threads import map_ahead
from ..store.feature_cache import FeatureCache, link_store
from ..store.regions import RegionStore, write_regions
from ..store.writing import check_replaceable
from .extractor import Extractor, Prepared, Recipe


@dataclass(frozen=True)
class Job:
    """All that a worker needs to know, apart from the images of its part."""

    image_folder: Path
    cache_folder: Path
    provenance: dict[str, Any]
    region_kind: str


def find_images(folder: Path) -> dict[str, str]:
    """Each image's path under `folder`, and its content hash."""
    return cached_hashes(folder, list_images(folder))


def extract(
    folder: Path,
    images: dict[str, str],
    settings: DetectorSettings,
    cluster: ClusterSettings,
    out: Path,
    skip_unreadable: bool = False,
) -> RegionStore:
    """Builds a store at `out`. `images` maps paths under `folder` to content hashes."""
    check_replaceable(out)
    if not images:
        raise LatError(f"{folder} holds no images for a detector to run on. Add them, or select imported features.")
    check_names(images)
    recipe = Recipe.fetch(settings)
    # All workers get the same dtype, and it is part of the cache key, so a store never mixes precisions.
    device_type, fastest = run_on_one_worker(describe_hardware, cluster.scheduler)
    dtype = fastest if settings.precision == "auto" else torch.float32
    code = (settings.source, "Settings"), ("pipeline/extraction/extractor.py", "Extractor")
    provenance: dict[str, Any] = recipe.describe() | {"code_sha256": code_hash(*code)}
    deciding = without_file_settings(provenance["settings"]) | {"precision": str(dtype)}

    with FeatureCache.open(provenance | {"settings": deciding}, settings.by_name) as cache:
        name_of = {cache.key(name, each): name for name, each in images.items()}  # copies are extracted once
        found = cache.find(name_of)
        missing = {name: images[name] for key, name in name_of.items() if key not in found}
        say(f"{len(images):,} images: {len(missing):,} to extract, {len(images) - len(missing):,} reused.")

        parts, unreadable = _split_into_parts(folder, missing, IMAGES_PER_PART[device_type])
        if parts:
            load = partial(load_with_same_code, code, code_hash(*code), partial(Extractor, recipe, dtype=dtype))
            job = Job(folder.resolve(), cache.folder, provenance, *settings.region_kinds)
            unreadable |= _run_parts(job, load, parts, cluster)
            found |= cache.find(name_of.keys() - found.keys())

        # A copy of an unreadable file is unreadable too.
        extracted_as = {name: name_of[cache.key(name, each)] for name, each in images.items()}
        reasons = {name: unreadable[original] for name, original in extracted_as.items() if original in unreadable}
        if reasons:
            _report_unreadable(folder, reasons, skip=skip_unreadable and len(reasons) < len(images))
        readable = {name: each for name, each in images.items() if name not in reasons}
        store = link_store(cache.gather(readable, found, sorted(reasons), provenance["settings"]), out)
    say(f"Wrote {store.offsets[-1]:,} regions of {len(store):,} images to {out}.")
    return store


def _split_into_parts(folder: Path, images: dict[str, str], size: int) -> tuple[list[dict[str, str]], dict[str, str]]:
    """The parts, and for each image whose header can't be read, the reason."""
    sizes, unreadable = {}, {}
    for name in images:
        try:
            with open_image(folder / name) as image:
                sizes[name] = image.size
        except DECODE_ERRORS as error:
            unreadable[name] = str(error)
    # Sorted by size, because only images of one size can share a batch.
    order = sorted(sizes, key=lambda name: (sizes[name], name))
    parts = [{name: images[name] for name in order[start : start + size]} for start in range(0, len(order), size)]
    return parts, unreadable


def _run_parts(
    job: Job, load: Callable[[torch.device], Extractor], parts: list[dict[str, str]], cluster: ClusterSettings
) -> dict[str, str]:
    """Returns, for each image that could not be read, the reason."""
    unreadable: dict[str, str] = {}
    with (
        run_tasks(load, partial(_extract_part, job), parts, cluster.workers, cluster.scheduler) as results,
        progress("Extracting", sum(map(len, parts))) as advance,
    ):
        for index, failures in results:
            unreadable |= failures
            advance(len(parts[index]))
    return unreadable


def _report_unreadable(folder: Path, reasons: dict[str, str], skip: bool) -> None:
    listing = "".join(f"\n  {name}: {reason}" for name, reason in sorted(reasons.items()))
    message = f"{len(reasons):,} of the images in {folder} can't be read:{listing}\n"
    if not skip:
        raise LatError(
            f"{message}The other images' regions are kept. Fix or remove these and run again, or leave them out with "
            "`skip_unreadable: true` in the data set's entry, or with --skip-unreadable."
        )
    say(f"{message}They are left out.")


def _extract_part(job: Job, extractor: Extractor, images: dict[str, str]) -> dict[str, str]:
    """Runs on a worker. Writes one part to the cache, and returns the reason for each image that it could not read."""
    if hidden := [path for path in (job.image_folder, job.cache_folder) if not path.is_dir()]:
        raise LatError(
            f"A worker can't see {hidden[0]}. Every machine needs the images and LAT_CACHE at the same paths."
        )
    unreadable: dict[str, str] = {}

    def prepare(name: str) -> Prepared | None:
        try:
            data = (job.image_folder / name).read_bytes()
            if hashlib.sha256(data).hexdigest() != images[name]:
                raise ValueError("it changed after it was listed")
            return extractor.prepare(data, name)
        except DECODE_ERRORS as error:
            unreadable[name] = str(error)
            return None

    decoders = DECODING_THREADS[extractor.device.type]
    # Each decoder gets one OpenMP thread. With more, they would compete with the network's threads.
    with ThreadPoolExecutor(decoders, initializer=use_threads, initargs=(1,)) as threads:
        regions = extractor(filter(None, map_ahead(prepare, images, threads, ahead=4 * decoders)))
    if regions:
        done = {name: each for name, each in images.items() if name not in unreadable}
        provenance = job.provenance | {
            "classes": extractor.detector.classes,
            "class_kinds": [job.region_kind] * len(extractor.detector.classes),
            "attributes": extractor.detector.attributes,
            "computed_with": [extractor.computed_with],
        }
        path = FeatureCache(job.cache_folder).path("part", list(done.items()))
        write_regions(path, zip(done, done.values(), regions, strict=True), provenance)
    return unreadable
