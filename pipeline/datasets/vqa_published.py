"""VQA v1 and v2, and v2 with Visual Genome's questions."""

from typing import Literal

from ..store.tables import Row
from .counts import mark_by_wording
from .downloads.origins import Origins
from .downloads.pictures import TEST, TRAIN, VAL
from .formats.genome import extra_questions
from .published import PublishedSettings, read_published_genome, read_published_vqa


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
        mark_by_wording(rows)
        return rows + extra_questions(read_published_genome(origins), rows) if self.genome else rows
