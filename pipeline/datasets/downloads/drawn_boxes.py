"""COCO's and Visual Genome's annotated boxes for some questions' images, as one file in COCO's format."""

from pathlib import Path

from ...io.files import write_json
from ...io.image_ids import GENOME_PREFIX
from ...runtime.errors import LatError
from ...store.tables import Row
from ..formats.box_files import Annotation, read_boxes
from ..formats.genome import read_facts
from .origins import Origins


def write_boxes(origins: Origins, rows: list[Row], path: Path) -> None:
    """An image with a VQA question takes COCO's boxes, so all val and test images have boxes from one source."""
    sources = {row["image"]: f"{GENOME_PREFIX}{row['genome_id']}" for row in rows if "genome_id" in row}
    known: dict[str, Annotation] = {}
    if sources:
        # Genome's copy of a COCO picture has a size of its own.
        facts = read_facts(origins.find("genome", "image_data.json"))
        sizes = {f"{GENOME_PREFIX}{number}": (each["width"], each["height"]) for number, each in facts.items()}
        objects = read_boxes(origins.find("genome_objects", "objects.json"))
        known |= {key: (boxes, sizes.get(key)) for key, (boxes, _) in objects}
    sources |= {row["image"]: str(row["image_id"]) for row in rows if "genome_id" not in row}
    for split in ("train", "val"):
        known.update(read_boxes(origins.find("coco_annotations", f"instances_{split}2014.json")))

    images, annotations = [], []
    labels: dict[str, int] = {}
    for number, (name, key) in enumerate(sources.items()):
        boxes, size = known.get(key, ([], None))
        if not size:
            raise LatError(f"No annotation file lists the image {name}.")
        images.append({"id": number, "file_name": name, "width": size[0], "height": size[1]})
        annotations += [
            {"image_id": number, "category_id": labels.setdefault(label, len(labels)), "bbox": box}
            for *box, label in boxes
        ]
    categories = [{"id": number, "name": label} for label, number in labels.items()]
    write_json(path, {"images": images, "annotations": annotations, "categories": categories})
