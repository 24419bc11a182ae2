"""VQA v1 and v2, and v2 with Visual Genome's questions."""

from typing import Literal

from lat.pipeline.datasets import howmanyqa
from lat.pipeline.datasets.genome import extra_questions, read_published_genome
from lat.pipeline.datasets.origins import Origins
from lat.pipeline.datasets.pictures import TEST, TRAIN, VAL
from lat.pipeline.datasets.published import PublishedSettings, read_published_vqa
from lat.pipeline.tables import Row


class Settings(PublishedSettings):
    version: Literal[1, 2] = 2
    test: bool = False  # the test questions, whose answers are not public, and their images
    genome: bool = False

    def needs(self) -> list[str]:
        key = f"vqa_v{self.version}"
        return [key, TRAIN, VAL] + [f"{key}_test", TEST] * self.test + ["genome"] * self.genome

    def rows(self, origins: Origins) -> list[Row]:
        splits = ["train", "val"] + ["test"] * self.test
        rows = [row for split in splits for row in read_published_vqa(origins, self.version, split)]
        howmanyqa.mark_by_wording(rows)
        return rows + extra_questions(read_published_genome(origins), rows) if self.genome else rows
