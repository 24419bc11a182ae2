"""HowMany-QA: its listed questions of VQA v2 and Visual Genome, and nothing else."""

from pathlib import Path
from typing import Literal

from ..io.hashing import hash_file
from ..store.tables import GENOME, Row
from .downloads.drawn_boxes import write_boxes
from .downloads.origins import Origins
from .downloads.pictures import TRAIN, VAL
from .formats import howmanyqa
from .published import PublishedSettings, read_published_genome, read_published_vqa


class Settings(PublishedSettings):
    train_on: Literal["both", "vqa", "genome"] = "both"
    boxes: bool = False  # for `features: annotated`: Genome's boxes under its questions, and COCO's under VQA's

    def needs(self) -> list[str]:
        genome = ["genome", *["genome_objects"] * self.boxes] if self.train_on != "vqa" else []
        return ["howmanyqa", "vqa_v2", TRAIN, VAL, *genome, *["coco_annotations"] * self.boxes]

    def rows(self, origins: Origins) -> list[Row]:
        path = origins.find("howmanyqa", "question_ids.json")
        splits = {
            (source, number): split
            for (source, number), split in howmanyqa.read_splits(path).items()
            if split != "train" or self.train_on in ("both", source)
        }
        rows = read_published_vqa(origins, 2, "val")
        if self.train_on != GENOME:
            rows += read_published_vqa(origins, 2, "train")
        if self.train_on != "vqa":
            rows += [row for row in read_published_genome(origins) if (GENOME, row["question_id"]) in splits]
        howmanyqa.mark_listed(rows, splits, path)
        uncounted = [row | {"left_out": row["count_left_out"]} for row in rows if "count_left_out" in row]
        return [row | {"split": row["count_split"]} for row in rows if row.get("count_split")] + uncounted

    def box_files(self, origins: Origins, rows: list[Row], out: Path) -> dict[str, str]:
        if not self.boxes:
            return {}
        write_boxes(origins, rows, path := out / "instances.json")
        return {str(path): hash_file(path)}
