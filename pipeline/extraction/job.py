"""One extraction: find what the pool lacks, have the cluster extract that, and link the store into place."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ..config.sources import fingerprint
from ..detectors.base import DetectorSettings
from ..io.files import hash_files, hash_json, list_files
from ..io.image_ids import check_names
from ..io.images import DECODE_ERRORS, SUFFIXES, is_image, open_image
from ..runtime.cluster import ClusterSettings, has_gpu, run_tasks, use_threads
from ..runtime.console import progress, say
from ..runtime.errors import LatError
from ..runtime.threads import map_ahead
from ..store.feature_cache import Pool, publish
from ..store.regions import RegionStore, write_regions
from ..store.writing import check_replaceable
from .extractor import Extractor, Prepared, Recipe

# Per device: images in a part, which is the most that an interruption loses, and threads that decode ahead.
PART_IMAGES = {"cpu": 16, "cuda": 256}
DECODERS = {"cpu": 1, "cuda": 8}


def find_images(folder: Path) -> dict[str, str]:
    """Each image's path under `folder`, and its content hash."""
    if not (names := [name for name in list_files(folder) if is_image(name)]):
        raise LatError(f"{folder} holds no images ({', '.join(SUFFIXES)}).")
    return hash_files(folder, names)


def extract(
    folder: Path,
    images: dict[str, str],
    settings: DetectorSettings,
    cluster: ClusterSettings,
    out: Path,
    skip_unreadable: bool = False,
) -> RegionStore:
    """Builds the store of `images`, which maps paths under `folder` to content hashes, at `out`."""
    check_replaceable(out)
    if not images:
        raise LatError(f"{folder} holds no images for a detector to run on. Add them, or select imported features.")
    check_names(images)
    recipe = Recipe.fetch(settings)
    code = fingerprint(settings.source, "pipeline/extraction/extractor.py")
    provenance = recipe.describe() | {"code_sha256": hash_json(code)}
    with Pool.hold(provenance, settings.by_name) as pool:
        name_of = {pool.key(name, each): name for name, each in images.items()}  # copies are extracted once
        found = pool.find(name_of)
        missing = {name: images[name] for key, name in name_of.items() if key not in found}
        say(f"{len(images):,} images: {len(missing):,} to extract, {len(images) - len(missing):,} reused.")
        unreadable: dict[str, str] = {}
        if missing:
            unreadable = _extract_parts(folder.resolve(), missing, recipe, provenance, code, cluster, pool)
            found |= pool.find(name_of.keys() - found.keys())
        # A copy of an unreadable file is unreadable too.
        bad = {
            name: unreadable[first]
            for name, each in images.items()
            if (first := name_of[pool.key(name, each)]) in unreadable
        }
        if bad:
            _report_unreadable(folder, bad, skip_unreadable and len(bad) < len(images))
        store = publish(
            pool.gather({name: each for name, each in images.items() if name not in bad}, found, sorted(bad)), out
        )
    say(f"Wrote {store.offsets[-1]:,} regions of {len(store):,} images to {out}.")
    return store


def _extract_parts(
    folder: Path,
    images: dict[str, str],
    recipe: Recipe,
    provenance: dict[str, Any],
    code: dict[str, str],
    cluster: ClusterSettings,
    pool: Pool,
) -> dict[str, str]:
    """Returns why each image left out was unreadable."""
    sizes, unreadable = {}, {}
    for name in images:
        try:
            with open_image(folder / name) as image:
                sizes[name] = image.size
        except DECODE_ERRORS as error:
            unreadable[name] = str(error)
    # Images of one size stand together, so that they can share a batch and its kernels.
    order, step = sorted(sizes, key=lambda name: (sizes[name], name)), PART_IMAGES["cuda" if has_gpu() else "cpu"]
    parts = [{name: images[name] for name in order[start : start + step]} for start in range(0, len(order), step)]
    if parts:
        work = partial(_extract_part, folder=folder, pool_folder=pool.folder, provenance=provenance)
        with (
            run_tasks(cluster, partial(Extractor, recipe), work, parts, code) as results,
            progress("Extracting", len(order)) as advance,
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
            f"{message}The other images' regions are kept. Mend or remove these and run again, or leave them out with "
            "`skip_unreadable: true` in the data set's entry, or with --skip-unreadable."
        )
    say(f"{message}They are left out.")


def _extract_part(
    extractor: Extractor, images: dict[str, str], folder: Path, pool_folder: Path, provenance: dict[str, Any]
) -> dict[str, str]:
    """Runs on a worker. Writes one part to the pool, and returns why each image left out was unreadable."""
    if hidden := [path for path in (folder, pool_folder) if not path.is_dir()]:
        raise LatError(
            f"A worker can't see {hidden[0]}. Every machine needs the images and LAT_CACHE at the same paths."
        )
    unreadable: dict[str, str] = {}

    def prepare(name: str) -> Prepared | None:
        try:
            data = (folder / name).read_bytes()
            if hashlib.sha256(data).hexdigest() != images[name]:
                raise ValueError("it changed after it was listed")
            return extractor.prepare(data, name)
        except DECODE_ERRORS as error:
            unreadable[name] = str(error)
            return None

    decoders = DECODERS[extractor.device.type]
    # A decoder with a team of OpenMP threads of its own would slow the network's team down.
    with ThreadPoolExecutor(decoders, initializer=use_threads, initargs=(1,)) as threads:
        regions = extractor(filter(None, map_ahead(prepare, images, threads, ahead=4 * decoders)))
    if regions:
        done = {name: each for name, each in images.items() if name not in unreadable}
        facts = {
            "classes": extractor.detector.classes,
            "attributes": extractor.detector.attributes,
            "computed_with": [extractor.computed_with],
        }
        write_regions(
            Pool(pool_folder).path("part", done), zip(done, done.values(), regions, strict=True), provenance | facts
        )
    return unreadable
